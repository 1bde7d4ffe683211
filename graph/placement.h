#pragma once

#include <rung/gpu/runtime.h>
#include <rung/graph/schedule.h>

#include <optional>
#include <vector>

namespace rung {

// The device memory of a schedule. Inputs and outputs have their own; the tensors between share an arena.
class Placement {
 public:
  static absl::StatusOr<Placement> Allocate(Runtime& runtime, const Graph& graph, const Schedule& schedule);

  // Of nodes that are stored.
  absl::StatusOr<std::vector<DeviceTensor>> TensorsOf(const Graph& graph, const Schedule& schedule,
                                                      const std::vector<int>& nodes) const;

  int64_t arena_bytes() const { return arena_bytes_; }
  int64_t total_bytes() const { return arena_bytes_ + own_bytes_; }

 private:
  absl::Status AllocateArena(Runtime& runtime, const Graph& graph, const Schedule& schedule);

  // By node.
  std::vector<std::optional<DeviceTensor>> tensors_;
  int64_t arena_bytes_ = 0;
  int64_t own_bytes_ = 0;
};

}  // namespace rung
