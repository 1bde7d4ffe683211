# What cmake --install gives: the program, the libraries, the headers, a CMake package and rung.pc.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/rung)
set(layers base quant codegen gpu backends tasks graph litert)

# Two export sets, so that a project in C needs none of the C++ libraries' dependencies.
install(TARGETS rung_c EXPORT rung-c INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES frontends/c/rung.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/rung)
foreach(layer ${layers})
  install(TARGETS rung_${layer} EXPORT rung-cxx INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(DIRECTORY ${layer} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/rung FILES_MATCHING PATTERN *.h)
endforeach()
if(RUNG_BUILD_CLI)
  install(TARGETS rung)
endif()
if(RUNG_BUILD_DELEGATE)
  install(TARGETS rung_delegate_plugin)
  install(FILES frontends/delegate/rung_delegate.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/rung/delegate)
endif()
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR})

install(EXPORT rung-c NAMESPACE rung:: DESTINATION ${package_folder})
install(EXPORT rung-cxx NAMESPACE rung:: DESTINATION ${package_folder})
configure_file(cmake/rung-config.cmake.in rung-config.cmake @ONLY)
write_basic_package_version_file(rung-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/rung-config.cmake ${PROJECT_BINARY_DIR}/rung-config-version.cmake
        DESTINATION ${package_folder})

# Its paths start from the file itself, so the prefix may be chosen at installation, or moved.
file(RELATIVE_PATH headers_from_pc ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/rung.pc.in rung.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/rung.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
