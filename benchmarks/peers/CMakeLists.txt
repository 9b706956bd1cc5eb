# A project of its own, since conda-forge's libraries need conda-forge's compiler.
cmake_minimum_required(VERSION 3.21)
project(peers LANGUAGES C CXX)

find_package(google_cloud_cpp_aiplatform CONFIG REQUIRED)
add_executable(two_pools two_pools.cpp)
target_link_libraries(two_pools PRIVATE google-cloud-cpp::aiplatform_protos)
