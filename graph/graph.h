#pragma once

#include <rung/graph/network.h>

#include <optional>
#include <string>
#include <vector>

namespace rung {

// A layer at one size, with its output. An input or a constant has no operation.
struct Node {
  void MakeConstant(const HostTensor& value);

  std::string name;
  std::string kind;
  TensorDef def;
  // Earlier nodes. Shape tensors are gone from among them.
  std::vector<int> inputs;
  std::optional<BoundOperation> operation;
  std::optional<HostTensor> constant;
  Attributes attributes;
};

// By node.
using Values = std::vector<std::optional<HostTensor>>;

// A network at one size, which passes rewrite.
struct Graph {
  // Returns its position.
  int Add(Node node) {
    nodes.push_back(std::move(node));
    return static_cast<int>(nodes.size()) - 1;
  }

  // The node's operation, for its inputs as they are now.
  absl::StatusOr<GPUOperation> Create(const Node& node) const;
  // Its reference. `values` has those of its inputs that are not constants.
  absl::StatusOr<HostTensor> Evaluate(const Node& node, const Values& values = {}) const;

  std::vector<Node> nodes;
  std::vector<int> inputs;
  std::vector<int> outputs;
};

// Settles every shape, and evaluates the shape tensors, which become constants. The nodes are the layers.
absl::StatusOr<Graph> SizeNetwork(const Network& network, const std::vector<Shape>& input_shapes);

// The shapes of tensors that are given for the network's inputs, whose types are checked.
absl::StatusOr<std::vector<Shape>> ShapesOfInputs(const Network& network,
                                                  const std::vector<HostTensor>& inputs);

}  // namespace rung
