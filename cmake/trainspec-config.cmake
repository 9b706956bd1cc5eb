# find_package(trainspec) defines every target whose dependencies are installed.
# COMPONENTS (spec, task, trainer, trainspec, main) makes the lack of one an error that names the missing packages.
include(${CMAKE_CURRENT_LIST_DIR}/dependencies.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/functions.cmake)
trainspec_find_dependencies()

foreach(trainspec_layer IN LISTS trainspec_usable)
  include(${CMAKE_CURRENT_LIST_DIR}/trainspec-${trainspec_layer}.cmake OPTIONAL)
endforeach()

foreach(trainspec_component IN ITEMS spec ${trainspec_FIND_COMPONENTS})
  if(TARGET trainspec::${trainspec_component})
    set(trainspec_${trainspec_component}_FOUND TRUE)
  elseif(trainspec_FIND_REQUIRED_${trainspec_component} OR trainspec_component STREQUAL "spec")
    set(trainspec_FOUND FALSE)
    set(trainspec_NOT_FOUND_MESSAGE "There is no trainspec::${trainspec_component}. Missing: ${trainspec_missing}")
  endif()
endforeach()

if(trainspec_missing AND NOT trainspec_FIND_COMPONENTS AND NOT trainspec_FIND_QUIETLY)
  message(STATUS "trainspec: only the targets ${trainspec_usable} are defined, for want of ${trainspec_missing}")
endif()
