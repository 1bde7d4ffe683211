#pragma once

#include <rung/graph/memory_plan.h>

#include <optional>

namespace rung {

// Looks for a plan within `capacity` by placing the tensors as they are born, each at an end of some gap, and
// following the most promising ways at once. It gives up on graphs with many tensors alive together.
std::optional<MemoryPlan> SearchPlan(const std::vector<Lifetime>& tensors, int64_t capacity);

}  // namespace rung
