#pragma once

#include <rung/gpu/gpu_operation.h>
#include <rung/tasks/validation.h>

#include <optional>

namespace rung {

struct UniformRequantizeAttributes {
  // Checked against the input, if given.
  std::optional<DataType> Tin;
  // Any integer type.
  DataType Tout = DataType::kInt8;
  // -1 means per tensor. If both sides are per axis, the axis is the same.
  int input_quantization_axis = -1;
  // Unused, as in TensorFlow.
  std::optional<int32_t> input_quantization_min_val;
  std::optional<int32_t> input_quantization_max_val;
  int output_quantization_axis = -1;
  // By default, the ends of Tout.
  std::optional<int32_t> output_quantization_min_val;
  std::optional<int32_t> output_quantization_max_val;
};

// Moves integers from one scale and zero point to another, through a 31-bit multiplier and one rounding with
// ties up. Inputs: input (any integer type), input_scales, input_zero_points, output_scales and
// output_zero_points. A scale that is not positive and finite is refused if it is a constant; on the device
// it takes its channel to the output's zero point.
absl::StatusOr<GPUOperation> CreateUniformRequantize(const OperationDef& definition,
                                                     const UniformRequantizeAttributes& attr);
absl::StatusOr<PartialShape> UniformRequantizeShape(const Shapes& inputs,
                                                    const UniformRequantizeAttributes& attr);
absl::StatusOr<HostTensor> UniformRequantizeReference(const std::vector<HostTensor>& inputs,
                                                      const UniformRequantizeAttributes& attr);

}  // namespace rung
