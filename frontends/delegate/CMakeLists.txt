rung_layer(delegate
  SOURCES bound_buffers.cc describe.cc dynamic_shapes.cc host.cc node_options.cc partition.cc selection.cc settings.cc
  DEPENDS rung::backends rung::litert)

rung_shared_object(rung_delegate_plugin rung_delegate SOURCES delegate.cc DEPENDS rung::delegate)
# exports.map alone says what is visible.
set_target_properties(rung_delegate_plugin PROPERTIES CXX_VISIBILITY_PRESET default)

if(RUNG_WHOLE_DELEGATE)
  foreach(layer base quant codegen gpu backends tasks graph litert delegate)
    target_sources(rung_delegate_plugin PRIVATE $<TARGET_OBJECTS:rung_${layer}>)
  endforeach()
  target_compile_options(rung_delegate_plugin PRIVATE -flto -ffat-lto-objects)
  # Each function keeps the options that it was compiled with, -O2 and -ffp-contract=off among them.
  target_link_options(rung_delegate_plugin PRIVATE -flto -flto-partition=one -Os -ffunction-sections -fdata-sections
                      LINKER:--no-undefined)
endif()

# Templates make many identical functions, which GNU's default linker cannot fold.
check_linker_flag(CXX "-fuse-ld=gold;LINKER:--icf=all" RUNG_HAS_GOLD)
if(RUNG_SMALL AND RUNG_HAS_GOLD)
  target_link_options(rung_delegate_plugin PRIVATE -fuse-ld=gold LINKER:--icf=all LINKER:--exclude-libs,ALL)
endif()
