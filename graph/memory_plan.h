#pragma once

#include <cstdint>
#include <vector>

namespace rung {

// A tensor that is alive from step `first` to step `last`, both included.
struct Lifetime {
  int64_t bytes;
  int first;
  int last;
};

struct MemoryPlan {
  // For each tensor. Those that are alive together do not overlap.
  std::vector<int64_t> offsets;
  int64_t bytes = 0;
};

// Offsets are multiples of `alignment`, and no tensor crosses a multiple of `chunk_bytes`, so that each chunk
// can be a buffer of its own. No tensor is larger than a chunk.
MemoryPlan PlanMemory(std::vector<Lifetime> tensors, int64_t alignment, int64_t chunk_bytes);

// The most bytes that are alive at one step. No plan is smaller.
int64_t PeakBytes(const std::vector<Lifetime>& tensors);

}  // namespace rung
