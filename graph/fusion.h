#pragma once

#include <rung/graph/graph.h>
#include <rung/tasks/formula.h>

#include <vector>

namespace rung {

// What fusion knows of a node.
struct Candidate {
  // The node whose memory holds it: itself, unless it only gives another's first elements a new shape.
  int storage = 0;
  // Empty for a node that computes nothing.
  std::optional<GPUOperation> operation;
  std::optional<Formula> formula;
};

// Nodes that become one kernel, or one operation that stands alone.
struct Group {
  // In order. The group runs in the place of the last.
  std::vector<int> members;
  // The member that is a product, if the others are its epilogue.
  std::optional<int> product;
  // The members that are stored.
  std::vector<int> outputs;
};

// Deals out the nodes that have an operation, and returns the groups in the order in which they run.
std::vector<Group> FormGroups(const Graph& graph, const std::vector<Candidate>& candidates,
                              const DeviceInfo& device);

}  // namespace rung
