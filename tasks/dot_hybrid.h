#pragma once

#include <rung/gpu/gpu_operation.h>
#include <rung/tasks/validation.h>

#include <optional>

namespace rung {

struct UniformQuantizedDotHybridAttributes {
  // Checked against the inputs, if given.
  std::optional<DataType> Tlhs;
  std::optional<DataType> Trhs;
  // float32 or float16.
  DataType Tout = DataType::kFloat32;
  // -1 or 1. As in TensorFlow, the rank of the parameters decides whether they are per column.
  int rhs_quantization_axis = -1;
  // Unused, as in TensorFlow.
  std::optional<int32_t> rhs_quantization_min_val;
  std::optional<int32_t> rhs_quantization_max_val;
};

// Quantizes each row of lhs to int8, multiplies in integers, and scales back. Inputs: lhs (float32 or
// float16, [M, K]), rhs (int8, [K, N]), rhs_scales and rhs_zero_points. A row that holds NaN or an infinity
// gives NaN, and so does a bad scale that only the device sees.
absl::StatusOr<GPUOperation> CreateUniformQuantizedDotHybrid(const OperationDef& definition,
                                                             const UniformQuantizedDotHybridAttributes& attr);
absl::StatusOr<PartialShape> UniformQuantizedDotHybridShape(const Shapes& inputs,
                                                            const UniformQuantizedDotHybridAttributes& attr);
absl::StatusOr<HostTensor> UniformQuantizedDotHybridReference(
    const std::vector<HostTensor>& inputs, const UniformQuantizedDotHybridAttributes& attr);

}  // namespace rung
