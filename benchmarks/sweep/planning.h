#pragma once

#include <rung/gpu/runtime.h>

#include <string>

namespace rung::sweep {

// The host's work on a large network before the driver compiles anything, in milliseconds.
struct PlanningTimes {
  double build_ms = 0;
  double schedule_ms = 0;
  double memory_ms = 0;
  // Generating every step's source.
  double kernels_ms = 0;
  int64_t steps = 0;
  int64_t planned_bytes = 0;
};

// `graph` is "chain", "residual", or "alive", in which all tensors are alive at once.
absl::StatusOr<PlanningTimes> TimePlanning(Runtime& runtime, const std::string& graph, int layers);

}  // namespace rung::sweep
