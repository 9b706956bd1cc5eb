add_executable(in_a_job EXCLUDE_FROM_ALL in_a_job.cpp)
target_link_libraries(in_a_job PRIVATE trainspec::trainer)
