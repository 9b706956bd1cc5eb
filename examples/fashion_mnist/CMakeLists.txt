add_executable(fashion_mnist_train train.cpp)
target_link_libraries(fashion_mnist_train PRIVATE trainspec::task gloo ZLIB::ZLIB Threads::Threads)
set_target_properties(fashion_mnist_train PROPERTIES OUTPUT_NAME train)
target_compile_options(fashion_mnist_train PRIVATE $<$<CONFIG:None>:-O3>) # For scripts/demo.

add_executable(fashion_mnist_launch launch.cpp)
target_link_libraries(fashion_mnist_launch PRIVATE trainspec::main)
set_target_properties(fashion_mnist_launch PROPERTIES OUTPUT_NAME launch)
target_compile_definitions(fashion_mnist_launch PRIVATE TRAINER="$<TARGET_FILE:fashion_mnist_train>"
                                                        PROJECT="${PROJECT_SOURCE_DIR}")
add_dependencies(fashion_mnist_launch fashion_mnist_train)

add_executable(fashion_mnist_fit fit.cpp classifier.cpp)
target_link_libraries(fashion_mnist_fit PRIVATE trainspec::main gloo ZLIB::ZLIB)
set_target_properties(fashion_mnist_fit PROPERTIES OUTPUT_NAME fit)
# Only the arithmetic gains from optimising.
set_source_files_properties(fit.cpp launch.cpp PROPERTIES COMPILE_OPTIONS -O0)
