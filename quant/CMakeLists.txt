rung_layer(quant
  SOURCES asymmetric_params.cc block_weights.cc markers.cc multiplier.cc num_elements.cc ranges.cc
          symmetric_weights.cc tile_quantizer.cc
  DEPENDS rung::base)
rung_optimize_for_speed(symmetric_weights.cc)

# GCC vectorizes loops of unknown length only at -O3, and float selections only if they cannot trap.
# Neither option changes a result.
set_source_files_properties(tile_quantizer.cc PROPERTIES
  COMPILE_OPTIONS "$<$<NOT:$<CONFIG:Debug>>:-O3>;-fno-trapping-math")
