rung_layer(tasks
  SOURCES attributes.cc channel_parameters.cc check.cc dot_hybrid.cc element_access.cc elementwise.cc fake_quant.cc
          operation_table.cc product.cc product_kernel.cc product_launch.cc product_operands.cc
          quantize_and_dequantize.cc quantize_and_dequantize_v2.cc quantized_dot.cc range_reduction.cc
          requantization.cc row_quantization.cc samples.cc team.cc transpose.cc uniform.cc uniform_dequantize.cc
          uniform_quantize.cc uniform_requantize.cc validation.cc weight_only_dot.cc
          arithmetic.cc bound_operation.cc concat.cc convolution.cc convolution_kernel.cc filter_layout.cc sum_tile.cc
           evaluator.cc fill.cc formula.cc fused.cc fused_kernel.cc gather.cc movement.cc
          positions.cc quantize_by_factor.cc range_zero_point.cc rescale.cc site.cc
  DEPENDS rung::gpu rung::quant)

# The layers that LiteRT's operators need.
target_sources(rung_tasks PRIVATE batch_product.cc batch_product_kernel.cc normalize.cc byte_functions.cc fixed_point.cc float_functions.cc pool.cc
               quantized_binary.cc reduce.cc resize.cc softmax.cc)
rung_optimize_for_speed(filter_layout.cc)
