rung_layer(delegate
  SOURCES bound_buffers.cc describe.cc host.cc dynamic_shapes.cc node_options.cc partition.cc selection.cc settings.cc
  DEPENDS rung::backends rung::litert)

add_library(rung_delegate_plugin SHARED delegate.cc)
rung_configure(rung_delegate_plugin)
target_link_libraries(rung_delegate_plugin PRIVATE rung::delegate)
# Only the entry points are exported, so that the runtime's own Abseil meets nothing of rung's. Android
# needs the 16 KB pages.
target_link_options(rung_delegate_plugin PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:--gc-sections
  LINKER:-z,max-page-size=16384)
set_target_properties(rung_delegate_plugin PROPERTIES
  OUTPUT_NAME rung_delegate
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
