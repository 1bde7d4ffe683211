#pragma once

#include <rung/gpu/gpu_operation.h>
#include <rung/tasks/rounding.h>
#include <rung/tasks/validation.h>

#include <optional>

namespace rung {

enum class ScaleMode {
  // x * (1 / scale)
  kReciprocal,
  // x / scale
  kDivide,
};

// The defaults of the two modes are TensorFlow's arithmetic; docs/operations.md gives other runtimes'
// settings.
struct UniformQuantizeAttributes {
  // Checked against the input, if given.
  std::optional<DataType> Tin;
  // Any integer type.
  DataType Tout = DataType::kInt8;
  // -1 means per tensor.
  int quantization_axis = -1;
  // By default, the ends of Tout.
  std::optional<int32_t> quantization_min_val;
  std::optional<int32_t> quantization_max_val;
  RoundMode round_mode = RoundMode::kHalfUp;
  ScaleMode scale_mode = ScaleMode::kReciprocal;
};

// Scales, rounds, adds the zero point and clamps. Infinities go to the ends, and NaN to the zero point.
// Inputs: input and scales (float32 or float16), and zero_points (int32). A scale that is not positive and
// finite is refused if it is a constant; on the device it takes its channel to the zero point.
absl::StatusOr<GPUOperation> CreateUniformQuantize(const OperationDef& definition,
                                                   const UniformQuantizeAttributes& attr);
absl::StatusOr<PartialShape> UniformQuantizeShape(const Shapes& inputs,
                                                  const UniformQuantizeAttributes& attr);
absl::StatusOr<HostTensor> UniformQuantizeReference(const std::vector<HostTensor>& inputs,
                                                    const UniformQuantizeAttributes& attr);

}  // namespace rung
