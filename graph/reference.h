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

// Runs each layer alone on the device, and holds it against its reference on the device's own inputs to it,
// so that a fault does not spread. After the layers come the fused steps, each held against its layers alone.
absl::StatusOr<std::vector<LayerComparison>> CheckLayers(Runtime& runtime, const Network& network,
                                                         const std::vector<HostTensor>& inputs);

}  // namespace rung
