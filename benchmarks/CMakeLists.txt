add_executable(two_pools EXCLUDE_FROM_ALL two_pools.cpp)
target_link_libraries(two_pools PRIVATE trainspec::task)
