#pragma once

#include <rung/gpu/gpu_operation.h>
#include <rung/tasks/validation.h>

#include <optional>

namespace rung {

struct UniformDequantizeAttributes {
  // Checked against the input, if given.
  std::optional<DataType> Tin;
  // float32 or float16.
  DataType Tout = DataType::kFloat32;
  // -1 means per tensor.
  int quantization_axis = -1;
  // Unused, as in TensorFlow.
  std::optional<int32_t> quantization_min_val;
  std::optional<int32_t> quantization_max_val;
};

// (input - zero_point) * scale. Inputs: input (any integer type), scales (float32 or float16) and zero_points
// (int32). A scale that is not positive and finite is refused if it is a constant; on the device it gives
// NaN.
absl::StatusOr<GPUOperation> CreateUniformDequantize(const OperationDef& definition,
                                                     const UniformDequantizeAttributes& attr);
absl::StatusOr<PartialShape> UniformDequantizeShape(const Shapes& inputs,
                                                    const UniformDequantizeAttributes& attr);
absl::StatusOr<HostTensor> UniformDequantizeReference(const std::vector<HostTensor>& inputs,
                                                      const UniformDequantizeAttributes& attr);

}  // namespace rung
