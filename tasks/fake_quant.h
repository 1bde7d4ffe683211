#pragma once

#include <rung/gpu/gpu_operation.h>
#include <rung/tasks/validation.h>

// TensorFlow's FakeQuant operations. Each moves its range so that zero falls on a level, clamps to it, rounds
// to a level and scales back. Inputs are float32 or float16; the output has the type and shape of the first.

namespace rung {

struct FakeQuantAttributes {
  // From 2 to 16.
  int num_bits = 8;
  // Leaves out the lowest level.
  bool narrow_range = false;
};

struct FakeQuantArgsAttributes {
  // min < max.
  float min = -6;
  float max = 6;
  int num_bits = 8;
  bool narrow_range = false;
};

// One input.
absl::StatusOr<GPUOperation> CreateFakeQuantWithMinMaxArgs(const OperationDef& definition,
                                                           const FakeQuantArgsAttributes& attr);
absl::StatusOr<PartialShape> FakeQuantWithMinMaxArgsShape(const Shapes& inputs,
                                                          const FakeQuantArgsAttributes& attr);
absl::StatusOr<HostTensor> FakeQuantWithMinMaxArgsReference(const std::vector<HostTensor>& inputs,
                                                            const FakeQuantArgsAttributes& attr);

// Inputs: the data, and the scalars min and max, as constants or device tensors. It divides by the scale
// where the other two multiply by an inverse, so it differs from them near ties.
absl::StatusOr<GPUOperation> CreateFakeQuantWithMinMaxVars(const OperationDef& definition,
                                                           const FakeQuantAttributes& attr);
absl::StatusOr<PartialShape> FakeQuantWithMinMaxVarsShape(const Shapes& inputs,
                                                          const FakeQuantAttributes& attr);
absl::StatusOr<HostTensor> FakeQuantWithMinMaxVarsReference(const std::vector<HostTensor>& inputs,
                                                            const FakeQuantAttributes& attr);

// Inputs: the data, and the vectors min and max, as long as its last axis.
absl::StatusOr<GPUOperation> CreateFakeQuantWithMinMaxVarsPerChannel(const OperationDef& definition,
                                                                     const FakeQuantAttributes& attr);
absl::StatusOr<PartialShape> FakeQuantWithMinMaxVarsPerChannelShape(const Shapes& inputs,
                                                                    const FakeQuantAttributes& attr);
absl::StatusOr<HostTensor> FakeQuantWithMinMaxVarsPerChannelReference(const std::vector<HostTensor>& inputs,
                                                                      const FakeQuantAttributes& attr);

}  // namespace rung
