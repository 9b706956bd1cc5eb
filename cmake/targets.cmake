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

# In another project's build, a compiled target is built only if something there uses it.
function(trainspec_set_up_compiled name)
  set_target_properties(trainspec_${name} PROPERTIES EXPORT_NAME ${name} POSITION_INDEPENDENT_CODE ON)
  if(NOT PROJECT_IS_TOP_LEVEL AND NOT TRAINSPEC_INSTALL)
    set_target_properties(trainspec_${name} PROPERTIES EXCLUDE_FROM_ALL ON)
  endif()
endfunction()

if(NOT TARGET trainspec_task OR NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
  return()
endif()

add_library(trainspec_trainer STATIC src/trainer.cpp)
add_library(trainspec::trainer ALIAS trainspec_trainer)
target_link_libraries(trainspec_trainer PUBLIC trainspec_task)
target_compile_definitions(trainspec_trainer PUBLIC TRAINSPEC_COMPILED_TRAINER)
target_compile_options(trainspec_trainer PRIVATE $<$<NOT:$<CONFIG:Debug,None>>:-O1>)
trainspec_set_up_compiled(trainer)

if(NOT TARGET trainspec_trainspec)
  return()
endif()

set(includes "")
foreach(platform IN LISTS TRAINSPEC_PLATFORMS)
  if(NOT platform IN_LIST trainspec_all_platforms)
    list(JOIN trainspec_all_platforms ", " known)
    message(FATAL_ERROR "TRAINSPEC_PLATFORMS names ${platform}; the platforms are ${known}")
  endif()
  string(APPEND includes "#include <trainspec/run/${platform}.hpp>\n")
  if(EXISTS ${PROJECT_SOURCE_DIR}/include/trainspec/${platform}.hpp) # Its renderer.
    string(APPEND includes "#include <trainspec/${platform}.hpp>\n")
  endif()
endforeach()
file(CONFIGURE OUTPUT generated/platforms.hpp CONTENT "${includes}")

add_library(trainspec_main STATIC src/main.cpp $<TARGET_OBJECTS:trainspec_trainer>)
add_library(trainspec::main ALIAS trainspec_main)
target_link_libraries(trainspec_main PUBLIC trainspec_trainspec)
target_include_directories(trainspec_main PRIVATE ${PROJECT_BINARY_DIR}/generated)
# With its own copy of fmt, the library links whichever version the user's prefix path offers.
target_compile_definitions(trainspec_main PUBLIC TRAINSPEC_COMPILED PRIVATE FMT_HEADER_ONLY)
# This code mostly waits for other programs, so it gets only the optimisations that cost no compile time.
target_compile_options(trainspec_main PRIVATE $<$<NOT:$<CONFIG:Debug,None>>:-Og>)
# A first build waits for this one file, so its assembler runs beside its compiler.
target_compile_options(trainspec_main PRIVATE -pipe)
trainspec_set_up_compiled(main)

add_executable(trainspec_command tools/trainspec.cpp)
add_executable(trainspec::command ALIAS trainspec_command)
target_link_libraries(trainspec_command PRIVATE trainspec_main)
set_target_properties(trainspec_command PROPERTIES OUTPUT_NAME trainspec)
trainspec_set_up_compiled(command)
