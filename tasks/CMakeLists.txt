rung_layer(tasks
  SOURCES attributes.cc channel_parameters.cc check.cc element_access.cc elementwise.cc fake_quant.cc
          operation_table.cc quantize_and_dequantize.cc quantize_and_dequantize_v2.cc range_reduction.cc
          requantization.cc samples.cc uniform.cc uniform_dequantize.cc uniform_quantize.cc uniform_requantize.cc validation.cc
  DEPENDS rung::gpu rung::quant)
