find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_native NB_STATIC NB_SUPPRESS_WARNINGS native.cc)
target_link_libraries(_native PRIVATE rung::c)
rung_configure(_native)
target_link_options(_native PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

# The wheel carries the shared objects of Abseil and the like, beside rung's. The old kind of search path, unlike
# RUNPATH, also serves their needs of each other. The C and C++ runtimes stay the machine's own, as its driver's are.
set(binaries _native rung rung_c rung_delegate_plugin)
foreach(binary ${binaries})
  set_target_properties(${binary} PROPERTIES INSTALL_RPATH $ORIGIN)
  target_link_options(${binary} PRIVATE LINKER:--disable-new-dtags)
endforeach()
install(TARGETS ${binaries} RUNTIME DESTINATION rung LIBRARY DESTINATION rung)
install(CODE [[
  file(GET_RUNTIME_DEPENDENCIES
    EXECUTABLES $<TARGET_FILE:rung>
    LIBRARIES $<TARGET_FILE:rung_c> $<TARGET_FILE:rung_delegate_plugin>
    RESOLVED_DEPENDENCIES_VAR needed
    PRE_INCLUDE_REGEXES "^lib(absl|atomic|flatbuffers|glslang|SPIRV)"
    PRE_EXCLUDE_REGEXES ".")
  foreach(library ${needed})
    # Under the name that is asked for: a wheel holds no symbolic links.
    cmake_path(GET library FILENAME name)
    file(REAL_PATH ${library} file)
    file(INSTALL ${file} DESTINATION ${CMAKE_INSTALL_PREFIX}/rung RENAME ${name})
  endforeach()
]])

# The notices of what is linked in, where Debian keeps them.
foreach(package glslang-dev libabsl-dev libcli11-dev libflatbuffers-dev libfp16-dev libxxhash-dev nlohmann-json3-dev)
  install(FILES /usr/share/doc/${package}/copyright DESTINATION rung/licenses RENAME ${package} OPTIONAL)
endforeach()
