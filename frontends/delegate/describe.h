#pragma once

#include <rung/delegate/abi.h>
#include <rung/litert/model.h>

#include <vector>

// From an interpreter's structures to the description that the lowering reads.

namespace rung::delegate {

absl::StatusOr<Shape> ShapeOf(const abi::Tensor& tensor);

struct ExecutionPlan {
  // Its tensors have the interpreter's indices, and borrow the interpreter's constants. It has no inputs or
  // outputs.
  litert::Subgraph graph;
  // The interpreter's index of each operator.
  std::vector<int> nodes;
};

// LiteRT allows this only while it applies a delegate.
absl::StatusOr<ExecutionPlan> DescribePlan(abi::Context& context);

}  // namespace rung::delegate
