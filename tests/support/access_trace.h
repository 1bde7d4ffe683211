#pragma once

#include <rung/gpu/plan.h>

namespace rung::test {

// Of the bytes that a wave of 32 invocations loads from buffers, or stores to them.
struct AccessShares {
  // In accesses of 16 bytes or more.
  double wide = 0;
  // In accesses for which memory moves hardly more than the wave's invocations ask for.
  double coalesced = 0;
};

enum class Direction { kLoads, kStores };

// Follows the integer arithmetic of the first wave of a group inside the grid. A loop counts as its first
// turn, repeated. An access whose address depends on data is not coalesced.
AccessShares TraceAccesses(const Plan::Step& step, Direction direction);

}  // namespace rung::test
