#pragma once

#include <rung/gpu/plan.h>

namespace rung::test {

// Of the bytes that a wave of 32 invocations loads from buffers.
struct LoadShares {
  // In loads of 16 bytes or more.
  double wide = 0;
  // In loads whose addresses, over the wave, make one stretch, or stretches of 64 bytes on average.
  double coalesced = 0;
};

// Follows the integer arithmetic of the first wave of a group inside the grid. A loop counts as its first
// turn, repeated. A load whose address depends on data is not coalesced.
LoadShares TraceLoads(const Plan::Step& step);

}  // namespace rung::test
