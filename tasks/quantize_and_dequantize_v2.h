#pragma once

#include <rung/gpu/gpu_operation.h>
#include <rung/tasks/rounding.h>
#include <rung/tasks/validation.h>

// TensorFlow's QuantizeAndDequantizeV2, and V3, which takes num_bits as an input. Both have zero at level 0.
// Float inputs are float32 or float16; the output has the type and shape of the first.

namespace rung {

struct QuantizeAndDequantizeV2Attributes {
  bool signed_input = true;
  // From 1 to 61, or to 62 if unsigned.
  int num_bits = 8;
  // If false, input_min and input_max are ignored: the device finds the range of the data, and nothing is
  // clamped.
  bool range_given = false;
  // kHalfToEven or kHalfUp.
  RoundMode round_mode = RoundMode::kHalfToEven;
  bool narrow_range = false;
  // -1 means per tensor.
  int axis = -1;
};

struct QuantizeAndDequantizeV3Attributes {
  bool signed_input = true;
  bool range_given = true;
  bool narrow_range = false;
  int axis = -1;
};

// Inputs: input, input_min, input_max.
absl::StatusOr<GPUOperation> CreateQuantizeAndDequantizeV2(const OperationDef& definition,
                                                           const QuantizeAndDequantizeV2Attributes& attr);
absl::StatusOr<PartialShape> QuantizeAndDequantizeV2Shape(const Shapes& inputs,
                                                          const QuantizeAndDequantizeV2Attributes& attr);
absl::StatusOr<HostTensor> QuantizeAndDequantizeV2Reference(const std::vector<HostTensor>& inputs,
                                                            const QuantizeAndDequantizeV2Attributes& attr);

// Inputs: those three, and the int32 scalar num_bits. One out of range that only the device sees gives NaN.
absl::StatusOr<GPUOperation> CreateQuantizeAndDequantizeV3(const OperationDef& definition,
                                                           const QuantizeAndDequantizeV3Attributes& attr);
absl::StatusOr<PartialShape> QuantizeAndDequantizeV3Shape(const Shapes& inputs,
                                                          const QuantizeAndDequantizeV3Attributes& attr);
absl::StatusOr<HostTensor> QuantizeAndDequantizeV3Reference(const std::vector<HostTensor>& inputs,
                                                            const QuantizeAndDequantizeV3Attributes& attr);

}  // namespace rung
