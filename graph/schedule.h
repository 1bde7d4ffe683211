#pragma once

#include <rung/graph/graph.h>

#include <string>
#include <vector>

namespace rung {

// One operation, for one layer or for several that are fused. The numbers are nodes.
struct Step {
  std::vector<int> layers;
  GPUOperation operation;
  // The tensors to record it on.
  std::vector<int> inputs;
  std::vector<int> outputs;
};

struct Schedule {
  std::vector<Step> steps;
  // For each node, the one whose memory it starts at. A reshape needs none of its own.
  std::vector<int> storage;
};

// With `fuse`, as few steps as is worthwhile within the device's limits. They give the same bits.
absl::StatusOr<Schedule> MakeSchedule(const Graph& graph, const DeviceInfo& device, bool fuse);

// The names or the kinds of a step's layers, joined by " + ".
std::string Join(const Graph& graph, const Step& step, std::string Node::*field);

}  // namespace rung
