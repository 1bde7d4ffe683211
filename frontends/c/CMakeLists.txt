rung_shared_object(rung_c rung
  SOURCES boundary.cc device.cc executable.cc layers.cc model.cc network.cc operation.cc
  DEPENDS rung::backends rung::litert)
add_library(rung::c ALIAS rung_c)
target_compile_definitions(rung_c PRIVATE RUNG_VERSION="${PROJECT_VERSION}")
set_target_properties(rung_c PROPERTIES EXPORT_NAME c)
# Wheels and Android packages hold no symbolic links.
if(NOT SKBUILD AND NOT ANDROID)
  set_target_properties(rung_c PROPERTIES
    VERSION ${PROJECT_VERSION}
    SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
endif()

# Users see <rung/rung.h> and nothing else of this folder.
rung_include_root(private_root c)
set(public_root ${PROJECT_BINARY_DIR}/include/c_api)
file(MAKE_DIRECTORY ${public_root}/rung)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/rung.h ${public_root}/rung/rung.h SYMBOLIC)
target_include_directories(rung_c PRIVATE ${private_root} PUBLIC $<BUILD_INTERFACE:${public_root}>)
