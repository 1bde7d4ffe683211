rung_layer(tasks
  SOURCES arithmetic.cc attributes.cc batch_product.cc batch_product_kernel.cc bound_operation.cc
          byte_functions.cc channel_parameters.cc check.cc concat.cc convolution.cc convolution_kernel.cc
          depthwise_kernel.cc dot_hybrid.cc element_access.cc elementwise.cc evaluator.cc fake_quant.cc
          fill.cc filter_layout.cc fixed_point.cc float_functions.cc formula.cc fused.cc fused_kernel.cc
          gather.cc movement.cc normalize.cc operation_table.cc pool.cc positions.cc product.cc
          product_kernel.cc product_launch.cc product_operands.cc quantize_and_dequantize.cc
          quantize_and_dequantize_v2.cc quantize_by_factor.cc quantized_binary.cc quantized_dot.cc
          range_reduction.cc range_zero_point.cc reduce.cc requantization.cc rescale.cc resize.cc
          row_quantization.cc samples.cc site.cc softmax.cc sum_tile.cc team.cc transpose.cc uniform.cc
          uniform_dequantize.cc uniform_quantize.cc uniform_requantize.cc validation.cc weight_only_dot.cc
          window_kernel.cc
  DEPENDS rung::gpu rung::quant)
rung_optimize_for_speed(filter_layout.cc)
