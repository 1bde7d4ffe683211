#pragma once

#include <rung/tasks/attributes.h>
#include <rung/tasks/bound_operation.h>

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
