find_package(Catch2 CONFIG REQUIRED)
find_package(rapidcheck CONFIG REQUIRED)
find_package(httplib CONFIG QUIET)
if(NOT TARGET httplib::httplib) # Debian's has no CMake package.
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(httplib REQUIRED IMPORTED_TARGET cpp-httplib)
  add_library(httplib::httplib ALIAS PkgConfig::httplib)
endif()
find_program(PYTEST NAMES pytest-3 pytest REQUIRED)

set(TRAINSPEC_SHARED_DIR ${PROJECT_SOURCE_DIR}/../shared
    CACHE PATH "Google's tables and schemas, and recorded reference answers. Tests that need them skip without it.")

# They run in moments, and optimising them would double the build.
add_compile_options(-O0)
add_compile_definitions(_GLIBCXX_ASSERTIONS)

file(GLOB unit_sources CONFIGURE_DEPENDS unit/*.cpp)
add_executable(unit_tests ${unit_sources})
target_link_libraries(unit_tests PRIVATE trainspec::main Catch2::Catch2WithMain rapidcheck httplib::httplib)
target_include_directories(unit_tests PRIVATE support)
# Most of a file's time goes on the headers, so the files that include the engine share one pass, and so do the rest.
set_target_properties(unit_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
set(running_sources ${unit_sources})
list(FILTER running_sources INCLUDE REGEX "/(checkpoints|clouds|driver|format|run_config|running|step|tpu_resolver|whole_job)_test")
set_source_files_properties(${unit_sources} PROPERTIES UNITY_GROUP describing)
set_source_files_properties(${running_sources} PROPERTIES UNITY_GROUP running)

add_executable(per_gpu programs/per_gpu.cpp)
target_link_libraries(per_gpu PRIVATE trainspec::trainer)

add_executable(counting programs/counting.cpp)
target_link_libraries(counting PRIVATE trainspec::trainer)

add_executable(reporting programs/reporting.cpp)
target_link_libraries(reporting PRIVATE trainspec::trainer)

# It runs 100,000 histories, so it is optimised after all.
add_executable(simulation programs/simulation.cpp)
target_link_libraries(simulation PRIVATE trainspec::task)
target_compile_options(simulation PRIVATE -O1)

add_executable(reference ${PROJECT_SOURCE_DIR}/tools/reference.cpp)
target_link_libraries(reference PRIVATE trainspec::task)

# It evaluates the forecast some million times.
add_executable(refit ${PROJECT_SOURCE_DIR}/tools/refit.cpp)
target_link_libraries(refit PRIVATE trainspec::task)
target_include_directories(refit PRIVATE support)
target_compile_options(refit PRIVATE -O1)

# It is preloaded into programs that have no sanitizer's runtime too.
add_library(faulty_disk MODULE programs/faulty_disk.cpp)
target_compile_features(faulty_disk PRIVATE cxx_std_20)
target_compile_options(faulty_disk PRIVATE -fno-sanitize=all)
target_link_options(faulty_disk PRIVATE -fno-sanitize=all)

add_executable(self_launching programs/self_launching.cpp)
target_link_libraries(self_launching PRIVATE trainspec::main)

add_executable(threaded_launcher programs/threaded_launcher.cpp)
target_link_libraries(threaded_launcher PRIVATE trainspec::main)

add_executable(library_calls programs/library_calls.cpp)
target_link_libraries(library_calls PRIVATE trainspec::main)

add_executable(fitting programs/fitting.cpp)
target_link_libraries(fitting PRIVATE trainspec::main)

add_subdirectory(nimbus)

# These pass by compiling, also under the sanitizer that makes GCC's constant evaluation stricter.
file(GLOB static_sources CONFIGURE_DEPENDS static/*.cpp)
add_library(static_tests OBJECT ${static_sources})
target_link_libraries(static_tests PRIVATE trainspec::spec)
target_compile_options(static_tests PRIVATE -fsanitize=undefined)

set(TRAINSPEC_TEST_SLOWDOWN 1 CACHE STRING "The whole factor by which the tests' time limits grow, as for sanitizers")
math(EXPR time_limit "1500 * ${TRAINSPEC_TEST_SLOWDOWN}")

set(test_environment TRAINSPEC_SHARED_DIR=${TRAINSPEC_SHARED_DIR} TRAINSPEC_BUILD_DIR=${PROJECT_BINARY_DIR}
                     TRAINSPEC_TEST_SLOWDOWN=${TRAINSPEC_TEST_SLOWDOWN} PYTHONDONTWRITEBYTECODE=1)

# It is given no shared folder, so a case that needs one and lacks the tag fails.
add_test(NAME unit COMMAND unit_tests ~[shared])
set_tests_properties(unit PROPERTIES ENVIRONMENT TRAINSPEC_SHARED_DIR=none TIMEOUT ${time_limit})

# Catch2 2 cannot skip a case. So each that reads the shared folder is a test of its own, which CTest can skip.
foreach(source IN LISTS unit_sources)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
  file(READ ${source} code)
  string(REGEX MATCHALL "\\[shared\\]\\[[a-z_]+\\]" cases "${code}")
  foreach(tags IN LISTS cases)
    string(REGEX REPLACE ".*\\[([a-z_]+)\\]" "unit.\\1" name "${tags}")
    add_test(NAME ${name} COMMAND unit_tests "${tags}")
    set_tests_properties(${name} PROPERTIES ENVIRONMENT "${test_environment}" SKIP_REGULAR_EXPRESSION "SKIPPED: " TIMEOUT ${time_limit})
  endforeach()
endforeach()

function(add_pytest name)
  # Those that mostly compile give way to those whose processes have time limits.
  if(name MATCHES "^(compile_fail|package)\\.|^project\\.(manual|simulation)")
    set(PYTEST nice ${PYTEST})
  endif()
  add_test(NAME ${name} COMMAND ${PYTEST} ${ARGN} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${test_environment}" SKIP_RETURN_CODE 77 TIMEOUT ${time_limit})
endfunction()

set(TRAINSPEC_TESTED_COMPILERS g++ clang++-16 CACHE STRING "The compilers whose error messages are tested")
foreach(compiler IN LISTS TRAINSPEC_TESTED_COMPILERS)
  cmake_path(GET compiler FILENAME name)
  add_pytest(compile_fail.${name} compile_fail)
  set_tests_properties(compile_fail.${name} PROPERTIES ENVIRONMENT "${test_environment};TRAINSPEC_COMPILERS=${compiler}"
                                                       COST 100)
endforeach()

file(GLOB scripts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */test_*.py)
list(FILTER scripts EXCLUDE REGEX "^compile_fail/")
foreach(script IN LISTS scripts)
  string(REGEX REPLACE "/test_(.*)\\.py" ".\\1" name ${script})
  add_pytest(${name} ${script})
endforeach()

# The longest start first.
set_tests_properties(command.contract_workspace command.kubernetes_pods command.slurm_24 package.consumers PROPERTIES COST 200)
set_tests_properties(command.slurm command.recovery command.endings command.aws_stand_ins command.buildah command.contract
                     command.python_environments command.stalls command.time_limits command.trainers command.ssh
                     command.rehearsal command.own_launchers project.manual project.commands PROPERTIES COST 100)
