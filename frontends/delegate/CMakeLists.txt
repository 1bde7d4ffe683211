rung_layer(delegate
  SOURCES bound_buffers.cc describe.cc host.cc dynamic_shapes.cc node_options.cc partition.cc selection.cc settings.cc
  DEPENDS rung::backends rung::litert)

rung_shared_object(rung_delegate_plugin rung_delegate SOURCES delegate.cc DEPENDS rung::delegate)
# exports.map alone says what is visible.
set_target_properties(rung_delegate_plugin PROPERTIES CXX_VISIBILITY_PRESET default)

# Templates make many identical functions, which GNU's default linker cannot fold.
include(CheckLinkerFlag)
check_linker_flag(CXX "-fuse-ld=gold;LINKER:--icf=all" RUNG_HAS_GOLD)
if(RUNG_SMALL AND RUNG_HAS_GOLD)
  target_link_options(rung_delegate_plugin PRIVATE -fuse-ld=gold LINKER:--icf=all LINKER:--exclude-libs,ALL)
endif()
