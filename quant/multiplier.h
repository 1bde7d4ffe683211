#pragma once

#include <cstdint>

namespace rung {

// A real factor as mantissa * 2^(exponent - 31).
struct FixedPointMultiplier {
  // From 2^30 to 2^31 - 1, or 0.
  int32_t mantissa = 0;
  // From -31 to 30.
  int32_t exponent = 0;
};

// `factor` is positive and finite. One below 2^-32 becomes 0; one from 2^30 up becomes the greatest.
FixedPointMultiplier QuantizeMultiplier(double factor);

}  // namespace rung
