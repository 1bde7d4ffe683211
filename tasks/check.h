#pragma once

#include <rung/gpu/runtime.h>
#include <rung/tasks/samples.h>

#include <functional>
#include <string>

// Holding a device against the scalar references, bit for bit.

namespace rung {

struct Comparison {
  void Add(const Comparison& other);

  int64_t elements = 0;
  // In their bits; or if not `is_exact`, by more than the error bound.
  int64_t differing = 0;
  // Describes the first element that differs.
  std::string first_difference;
  bool is_exact = true;
};

// The tensors have one type and shape.
Comparison Compare(const HostTensor& expected, const HostTensor& actual);

// Whether the inputs after the first are constants or device tensors.
enum class Parameters { kConstant, kOnDevice };

struct PreparedSample {
  GPUOperation operation;
  // The inputs that are not constants.
  std::vector<HostTensor> inputs;
};

// Creates the operation. Values are validated also when they will be on the device, since the host has them
// here.
absl::StatusOr<PreparedSample> Prepare(const Sample& sample, Parameters parameters);

absl::StatusOr<Comparison> CompareWithReference(const Sample& sample, const HostTensor& actual);
absl::StatusOr<Comparison> CompareWithReference(Runtime& runtime, const Sample& sample,
                                                Parameters parameters);

// One of the operation's examples, on ties and then with extremes, with both kinds of parameters.
absl::StatusOr<Comparison> CheckExample(Runtime& runtime, const OperationSpec& spec,
                                        const std::string& example);

// All 2^32 bit patterns as the float32 input 0 of the operation's first example. `progress` gets the share
// done.
absl::StatusOr<Comparison> CheckEveryFloat(Runtime& runtime, const OperationSpec& spec,
                                           const std::function<void(double)>& progress);

}  // namespace rung
