rung_layer(delegate
  SOURCES bound_buffers.cc describe.cc host.cc dynamic_shapes.cc node_options.cc partition.cc selection.cc settings.cc
  DEPENDS rung::backends rung::litert)

rung_shared_object(rung_delegate_plugin rung_delegate SOURCES delegate.cc DEPENDS rung::delegate)
# exports.map alone says what is visible.
set_target_properties(rung_delegate_plugin PROPERTIES CXX_VISIBILITY_PRESET default)
