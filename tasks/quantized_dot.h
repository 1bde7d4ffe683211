#pragma once

#include <rung/gpu/gpu_operation.h>
#include <rung/tasks/validation.h>

#include <optional>

namespace rung {

struct QuantizedDotAttributes {
  // int32 gives the sums; a float type their real values; a narrower integer type those values quantized.
  DataType Tout = DataType::kInt32;
  float lhs_scale = 1;
  int32_t lhs_zero_point = 0;
  // -1 for scalar rhs parameters, or 1 for those per column.
  int rhs_quantization_axis = -1;
  // These four are for a narrow integer output. The bounds default to the ends of Tout.
  float output_scale = 1;
  int32_t output_zero_point = 0;
  std::optional<int32_t> output_quantization_min_val;
  std::optional<int32_t> output_quantization_max_val;
};

// A fully connected layer in integers. Inputs: lhs (int8 or uint8, [M, K]), rhs (int8, [K, N]), rhs_scales,
// rhs_zero_points, and bias (int32, [N]). Product, in product.h, takes any other epilogue.
absl::StatusOr<GPUOperation> CreateQuantizedDot(const OperationDef& definition,
                                                const QuantizedDotAttributes& attr);
absl::StatusOr<PartialShape> QuantizedDotShape(const Shapes& inputs, const QuantizedDotAttributes& attr);
absl::StatusOr<HostTensor> QuantizedDotReference(const std::vector<HostTensor>& inputs,
                                                 const QuantizedDotAttributes& attr);

}  // namespace rung
