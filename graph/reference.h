#pragma once

#include <rung/gpu/runtime.h>
#include <rung/graph/network.h>
#include <rung/tasks/check.h>

#include <string>
#include <vector>

namespace rung {

// The network's outputs by each layer's scalar reference, with no device.
absl::StatusOr<std::vector<HostTensor>> RunReference(const Network& network,
                                                     const std::vector<HostTensor>& inputs);

struct LayerComparison {
  std::string name;
  std::string kind;
  Comparison comparison;
};

// Runs the network on the device, and holds each step's results against the reference of its layers on the
// device's own inputs to that step, so that a fault does not spread. Gives the layers in order; one whose
// result is never stored is checked through those that it is fused with, and on its own if they differ.
absl::StatusOr<std::vector<LayerComparison>> CheckLayers(Runtime& runtime, const Network& network,
                                                         const std::vector<HostTensor>& inputs);

}  // namespace rung
