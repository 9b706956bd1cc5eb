include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/trainspec)

install(DIRECTORY include/trainspec TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)

# A file for each layer, so that a project that wants only trainspec::spec needs only Boost.
foreach(layer IN LISTS trainspec_usable)
  install(TARGETS trainspec_${layer} EXPORT trainspec-${layer})
  install(EXPORT trainspec-${layer} NAMESPACE trainspec:: DESTINATION ${package_dir})
endforeach()
if(TARGET trainspec_main)
  install(TARGETS trainspec_main trainspec_command EXPORT trainspec-trainspec)
endif()

write_basic_package_version_file(trainspec-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/trainspec-config.cmake cmake/dependencies.cmake cmake/functions.cmake
              ${PROJECT_BINARY_DIR}/trainspec-config-version.cmake DESTINATION ${package_dir})
