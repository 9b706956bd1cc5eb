find_package(Torch REQUIRED)

add_executable(libtorch_fit fit.cpp)
target_link_libraries(libtorch_fit PRIVATE trainspec::main torch gloo ZLIB::ZLIB)
target_compile_options(libtorch_fit PRIVATE -O0) # LibTorch does the arithmetic.
