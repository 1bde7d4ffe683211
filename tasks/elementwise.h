#pragma once

#include <rung/codegen/float_primitives.h>
#include <rung/gpu/gpu_operation.h>
#include <rung/tasks/channel_parameters.h>

#include <functional>
#include <string>

namespace rung {

// An elementwise operation as a function of a value and its channel's parameters. It knows nothing of
// memory, lanes or grids, so any kernel that has a value in hand can apply it.
struct ElementFunction {
  // Names the kernel.
  std::string name;
  DataType output_type = DataType::kFloat32;
  ChannelParameters parameters;
  // Takes and returns an F32 for a float type and an I32 for an integer type. Its argument has come through
  // FlushDenormal. It may be called several times in a kernel, with different numbers of lanes.
  std::function<AnyValue(Kernel&, const AnyValue& x, const KernelWords& parameters)> body;

  // `body`, with a float argument flushed and a float result such that it is stored with canonical bits.
  AnyValue operator()(Kernel& k, DataType input_type, const AnyValue& x, const KernelWords& values) const;
};

// The operation that applies `function` to each element of input 0.
absl::StatusOr<GPUOperation> Elementwise(const OperationDef& definition, ElementFunction function);

// The same for a function from floats to floats of the same type, with no parameters but uniforms.
absl::StatusOr<GPUOperation> Elementwise(const OperationDef& definition, std::string name,
                                         const std::function<F32(Kernel&, F32)>& function);

}  // namespace rung
