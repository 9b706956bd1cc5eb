include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/trainspec)

install(DIRECTORY include/trainspec TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)

# A file for each layer, so that a project that wants only trainspec::spec needs only Boost.
foreach(layer IN LISTS trainspec_usable)
  install(TARGETS trainspec_${layer} EXPORT trainspec-${layer})
  install(EXPORT trainspec-${layer} NAMESPACE trainspec:: DESTINATION ${package_dir})
endforeach()
if(TARGET trainspec_trainer)
  install(TARGETS trainspec_trainer EXPORT trainspec-task)
endif()
if(TARGET trainspec_main)
  install(TARGETS trainspec_main trainspec_command EXPORT trainspec-trainspec)

  file(RELATIVE_PATH prefix_from_pkgconfig ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
  configure_file(cmake/trainspec.pc.in trainspec.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/trainspec.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endif()

if(TARGET trainspec_command AND NOT CMAKE_CROSSCOMPILING)
  set(made ${PROJECT_BINARY_DIR}/manual)
  add_custom_command(
    OUTPUT ${made}/trainspec.1 ${made}/trainspec.bash ${made}/_trainspec
    COMMAND ${CMAKE_COMMAND} -DCOMMAND_FILE=$<TARGET_FILE:trainspec_command> -DFOLDER=${made} -P
            ${PROJECT_SOURCE_DIR}/cmake/manual_page.cmake
    DEPENDS trainspec_command cmake/manual_page.cmake
    COMMENT "Writing the manual page and the completions"
    VERBATIM)
  add_custom_target(trainspec_manual ALL DEPENDS ${made}/trainspec.1)
  install(FILES ${made}/trainspec.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
  install(FILES ${made}/trainspec.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME trainspec)
  install(FILES ${made}/_trainspec DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions)
endif()

write_basic_package_version_file(trainspec-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/trainspec-config.cmake cmake/dependencies.cmake cmake/functions.cmake
              ${PROJECT_BINARY_DIR}/trainspec-config-version.cmake DESTINATION ${package_dir})
