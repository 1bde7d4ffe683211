#pragma once

#include <rung/codegen/float_primitives.h>

#include <cmath>

namespace rung {

enum class RoundMode {
  kHalfToEven,
  // floor(x + 0.5), the sum being rounded to float32 first.
  kHalfUp,
  kHalfAwayFromZero,
};

inline F32 Round(F32 x, RoundMode mode) {
  return mode == RoundMode::kHalfToEven ? RoundHalfEven(x)
         : mode == RoundMode::kHalfUp   ? RoundHalfUp(x)
                                        : RoundHalfAway(x);
}

namespace reference {

inline float Round(float x, RoundMode mode) {
  return mode == RoundMode::kHalfToEven ? std::nearbyint(x)
         : mode == RoundMode::kHalfUp   ? std::floor(x + 0.5f)
                                        : std::round(x);
}

}  // namespace reference
}  // namespace rung
