#pragma once

#include <rung/gpu/gpu_operation.h>
#include <rung/tasks/validation.h>

#include <functional>
#include <vector>

namespace rung {

// An operation's functions, with its attributes filled in. `shape` checks all that shapes can tell; `create`
// and `reference` repeat that, and check the rest.
struct BoundOperation {
  std::function<absl::StatusOr<PartialShape>(const Shapes&)> shape;
  std::function<absl::StatusOr<GPUOperation>(const OperationDef&)> create;
  std::function<absl::StatusOr<HostTensor>(const std::vector<HostTensor>&)> reference;
  // Only of an operation that is not exact: how far each result may be from the reference's.
  std::function<absl::StatusOr<HostTensor>(const std::vector<HostTensor>&)> error_bound;
};

// The parts of an operation that a network uses as a layer. Bind chains them, so each may rely on the checks
// of those before it.
struct LayerTask {
  std::function<absl::StatusOr<PartialShape>(const Shapes&)> shape;
  // Gets the output's shape.
  std::function<absl::StatusOr<GPUOperation>(const OperationDef&, const Shape&)> create;
  // Fills `output`, which starts as zeros.
  std::function<void(const std::vector<HostTensor>&, HostTensor& output)> reference;
  // Likewise a float32 tensor of the output's shape. May be empty, and is not used for an integer output.
  std::function<void(const std::vector<HostTensor>&, HostTensor& bounds)> error_bound;
};

// `input_count` is the number of inputs, or -1 for any.
BoundOperation Bind(int input_count, LayerTask task);

}  // namespace rung
