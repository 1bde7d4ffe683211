#pragma once

#include <rung/gpu/gpu_operation.h>
#include <rung/tasks/attributes.h>
#include <rung/tasks/validation.h>

#include <functional>
#include <string>
#include <vector>

// Every operation by name, for callers that choose one at run time.

namespace rung {

// What an input means, which decides what a random one may hold.
enum class Role { kData, kMinimum, kMaximum, kScale, kZeroPoint, kBitCount };

struct InputSpec {
  const char* name;
  Role role;
};

// An operation's functions, with its attributes filled in.
struct BoundOperation {
  std::function<absl::StatusOr<PartialShape>(const Shapes&)> shape;
  std::function<absl::StatusOr<GPUOperation>(const OperationDef&)> create;
  std::function<absl::StatusOr<HostTensor>(const std::vector<HostTensor>&)> reference;
  // Only of an operation that is not exact: how far each result may be from the reference's.
  std::function<absl::StatusOr<HostTensor>(const std::vector<HostTensor>&)> error_bound;
};

struct OperationSpec {
  std::string name;
  std::vector<InputSpec> inputs;
  // Inputs and attributes as on the command line, which together reach each of the operation's kernels.
  std::vector<std::string> examples;
  // Such as "input scales [axis=-1]".
  std::string synopsis;
  std::function<absl::StatusOr<BoundOperation>(const Attributes&)> bind;
};

const std::vector<OperationSpec>& Operations();

// The error lists the names.
absl::StatusOr<const OperationSpec*> FindOperation(absl::string_view name);

}  // namespace rung
