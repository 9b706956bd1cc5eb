add_executable(first_launch first/launch.cpp)
target_link_libraries(first_launch PRIVATE trainspec::main)

add_executable(aws_launch aws/launch.cpp)
target_link_libraries(aws_launch PRIVATE trainspec::main)

add_subdirectory(fashion_mnist)
