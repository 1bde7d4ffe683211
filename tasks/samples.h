#pragma once

#include <rung/tasks/operation_table.h>

#include <string>
#include <vector>

// Seeded inputs for timing and checking operations. They are the same on every machine.

namespace rung {

// From text such as "f32:1x112x112x96", or "f32:" for a scalar.
absl::StatusOr<TensorDef> ParseTensorDef(absl::string_view text);

// Ordinary values for an input in that role: a minimum is below any maximum, and a scale is positive.
absl::StatusOr<HostTensor> RandomInput(const TensorDef& def, Role role, uint32_t seed);

// An operation with inputs to run it on.
struct Sample {
  BoundOperation operation;
  std::vector<HostTensor> inputs;
};

// From inputs and attributes as in OperationSpec::examples.
absl::StatusOr<Sample> RandomSample(const OperationSpec& spec, const std::string& example, uint32_t seed);

// Moves most elements of a float input 0 to where the reference steps from one level to the next, that is,
// onto ties and their neighbours, whatever the parameters are.
absl::Status MoveOntoTies(Sample& sample, uint32_t seed);

// Scatters the extremes of its type over input 0. For floats: NaN, infinities, denormals and both zeros.
void ScatterExtremes(Sample& sample, uint32_t seed);

}  // namespace rung
