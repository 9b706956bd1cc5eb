cmake_minimum_required(VERSION 3.21)

file(STRINGS include/trainspec/version.hpp version_lines REGEX "^#define TRAINSPEC_VERSION_")
string(REGEX MATCHALL "[0-9]+" version_parts "${version_lines}")
list(JOIN version_parts "." version)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS include/trainspec/version.hpp)

project(
  trainspec
  VERSION ${version}
  DESCRIPTION "Training jobs as values that the compiler checks"
  LANGUAGES CXX)

include(GNUInstallDirs)
option(TRAINSPEC_INSTALL "Install trainspec's headers, package files and command" ${PROJECT_IS_TOP_LEVEL})
set(trainspec_all_platforms local ssh slurm kubernetes vertex sagemaker azure_ml ai_platform)
set(TRAINSPEC_PLATFORMS ${trainspec_all_platforms} CACHE STRING "The platforms that trainspec::main and the command hold")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The build type" FORCE)
endif()

include(cmake/dependencies.cmake)
include(cmake/targets.cmake)
include(cmake/functions.cmake)
if(TRAINSPEC_INSTALL)
  include(cmake/install.cmake)
endif()

if(PROJECT_IS_TOP_LEVEL)
  option(BUILD_TESTING "Build the tests, examples and benchmarks" ON)
  option(TRAINSPEC_EXAMPLES "Build the examples even without the tests" OFF)
  if(TRAINSPEC_INSTALL)
    include(cmake/packages.cmake)
  endif()
  set(CMAKE_CXX_EXTENSIONS OFF)
  add_compile_options(-Wall -Wextra -Wconversion)
  if(BUILD_TESTING OR TRAINSPEC_EXAMPLES)
    add_subdirectory(examples)
  endif()
  if(BUILD_TESTING)
    enable_testing()
    add_subdirectory(tests)
    add_subdirectory(benchmarks)
  endif()
endif()
