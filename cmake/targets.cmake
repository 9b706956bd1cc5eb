trainspec_find_dependencies()
if(NOT trainspec_usable OR (trainspec_missing AND PROJECT_IS_TOP_LEVEL AND CMAKE_SYSTEM_NAME STREQUAL "Linux"))
  message(FATAL_ERROR "trainspec needs these packages: ${trainspec_missing}. On Debian, scripts/demo installs them.")
elseif(trainspec_missing)
  message(STATUS "trainspec: only the targets ${trainspec_usable} are defined, for want of ${trainspec_missing}")
endif()

set(below "")
foreach(layer IN LISTS trainspec_usable)
  add_library(trainspec_${layer} INTERFACE)
  add_library(trainspec::${layer} ALIAS trainspec_${layer})
  set_target_properties(trainspec_${layer} PROPERTIES EXPORT_NAME ${layer})
  target_link_libraries(trainspec_${layer} INTERFACE ${below})
  foreach(package IN LISTS trainspec_${layer}_needs)
    target_link_libraries(trainspec_${layer} INTERFACE ${trainspec_${package}_target})
  endforeach()
  set(below trainspec_${layer})
endforeach()

target_compile_features(trainspec_spec INTERFACE cxx_std_20)
target_include_directories(trainspec_spec INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                                    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)

if(NOT TARGET trainspec_trainspec)
  return()
endif()

# In another project's build, these two are compiled only if something there uses them.
include(${CMAKE_CURRENT_LIST_DIR}/main_sources.cmake)
add_library(trainspec_main STATIC)
trainspec_add_main_sources(trainspec_main)
add_library(trainspec::main ALIAS trainspec_main)
target_link_libraries(trainspec_main PUBLIC trainspec_trainspec)
target_compile_definitions(trainspec_main PUBLIC TRAINSPEC_COMPILED_MAIN)
# This code mostly waits for other programs, so it gets only the quick optimisations. With fewer, it would link slowly.
target_compile_options(trainspec_main PRIVATE $<$<NOT:$<CONFIG:Debug,None>>:-O1>)
set_target_properties(trainspec_main PROPERTIES EXPORT_NAME main POSITION_INDEPENDENT_CODE ON)

add_executable(trainspec_command tools/trainspec.cpp)
add_executable(trainspec::command ALIAS trainspec_command)
target_link_libraries(trainspec_command PRIVATE trainspec_main)
set_target_properties(trainspec_command PROPERTIES EXPORT_NAME command OUTPUT_NAME trainspec)

include(${CMAKE_CURRENT_LIST_DIR}/late_libraries.cmake)
trainspec_open_libraries_late(trainspec_command)

if(NOT PROJECT_IS_TOP_LEVEL AND NOT TRAINSPEC_INSTALL)
  set_target_properties(trainspec_main trainspec_command PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
