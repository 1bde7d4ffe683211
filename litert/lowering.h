#pragma once

#include <rung/graph/network.h>
#include <rung/litert/model.h>

#include <string>
#include <vector>

// From LiteRT's operators to a network. docs/litert-operators.md lists what is taken.

namespace rung::litert {

struct LoweringOptions {
  // Whether to use float kernels whose last bits may differ from LiteRT's.
  bool allow_inexact = false;
};

// Allows inexact kernels unless the model has quantized activations, where a last bit can become a whole
// step. Pass the whole model, not a partition.
LoweringOptions DefaultOptionsFor(const Subgraph& model);

// Success, or the reason why `op` must be left to the CPU. Only `graph.tensors` is read.
absl::Status CheckOperator(const Subgraph& graph, const Operator& op, const LoweringOptions& options);

// The indices of a GATHER or GATHER_ND. Kernels clamp them, but to LiteRT one out of range is an error.
struct IndexCheck {
  // `indices` are the bytes of the tensor.
  absl::Status Apply(std::span<const std::byte> indices) const;

  std::string node;
  bool is_int64 = false;
  // Element i must be from 0 to limits[i % limits.size()] - 1.
  std::vector<int64_t> limits;
};

struct LoweredModel {
  // Its inputs and outputs are the subgraph's, in order, and then comes one more output for each check. An
  // int64 tensor is int32 with one more axis, of 2, so its bytes are the same.
  Network network;
  std::vector<IndexCheck> index_checks;
};

// The result keeps no reference to `graph` or its constants. If operators are refused, the error has a line
// for each, with its name and index.
absl::StatusOr<LoweredModel> Lower(const Subgraph& graph, const LoweringOptions& options);

// How a tensor is held in a network.
absl::StatusOr<TensorDef> DefOf(const Tensor& tensor);

}  // namespace rung::litert
