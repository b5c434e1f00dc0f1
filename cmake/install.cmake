# Nothing installed names the prefix, so the whole tree can be moved.
if(SKBUILD)
  # A wheel cannot hold the symbolic links of a versioned library.
  install(FILES $<TARGET_FILE:cldag_shared> DESTINATION cldag RENAME libcldag.so COMPONENT python)
  install(TARGETS cldag DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)
  return()
endif()

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

install(TARGETS cldag)
install(TARGETS cldag_shared cldag_static EXPORT cldag)
install(FILES engine/include/cldag.h DESTINATION include)
install(DIRECTORY graphs DESTINATION ${CMAKE_INSTALL_DATADIR}/cldag)
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES README.md CHANGELOG.md DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright)
install(FILES tools/cli/cldag.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES tools/cli/completion.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME cldag)

install(EXPORT cldag NAMESPACE cldag:: FILE cldagConfig.cmake DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/cldag)
write_basic_package_version_file(cldagConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/cldagConfigVersion.cmake DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/cldag)

file(RELATIVE_PATH way_to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
list(JOIN CLDAG_DEPS_LDFLAGS " " private_flags)
configure_file(cmake/cldag.pc.in cldag.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/cldag.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(top_level)
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_CONTACT "The cldag authors")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION science)
  set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
      "cldag checks, fuses, schedules and draws graphs of OpenCL kernels,\nand runs them over batches of files.")
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "pocl-opencl-icd | opencl-icd")
  # These are used only by the graphs and commands that need them.
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS
      "clang, graphviz, libblosc1, libcfitsio10, libhdf5-103-1, liblz4-1, liblzf1, libsndfile1, libzstd1")
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS openmpi-bin)
  include(CPack)
endif()
