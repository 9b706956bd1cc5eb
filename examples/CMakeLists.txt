add_executable(first_launch first/launch.cpp)
target_link_libraries(first_launch PRIVATE trainspec::main)

add_executable(aws_launch aws/launch.cpp)
target_link_libraries(aws_launch PRIVATE trainspec::main)

find_package(Gloo CONFIG REQUIRED)
find_package(ZLIB REQUIRED)
add_subdirectory(fashion_mnist)

option(TRAINSPEC_LIBTORCH_EXAMPLE "Build the example that needs LibTorch" OFF)
if(TRAINSPEC_LIBTORCH_EXAMPLE)
  add_subdirectory(libtorch)
endif()
