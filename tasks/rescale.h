#pragma once

#include <rung/codegen/kernel.h>
#include <rung/quant/multiplier.h>
#include <rung/tasks/bound_operation.h>

// How LiteRT takes an int32 sum to 8 bits.

namespace rung {

// x times a FixedPointMultiplier: the product is rounded to 31 fewer bits with ties up, and then shifted down
// with ties away from zero. A shift up comes first, and wraps.
I32 MultiplyRoundingTwice(I32 x, I32 mantissa, I32 exponent);
// The same for a multiplier that the host knows, and an x no larger than `greatest`. `name` is for its
// uniforms.
I32 MultiplyRoundingTwice(const std::string& name, I32 x, FixedPointMultiplier by, double greatest);

namespace reference {
int32_t MultiplyRoundingTwice(int32_t x, FixedPointMultiplier multiplier);
}

struct RescaleAttributes {
  enum class Rounding {
    kTwice,
    // The float64 product, rounded with ties away from zero.
    kFloat64,
  };

  // Finite and not negative. One for the tensor, or one for each index of its last axis.
  std::vector<double> factors;
  Rounding rounding = Rounding::kTwice;
  // int8 or uint8, which holds the other three.
  DataType type = DataType::kInt8;
  int32_t zero_point = 0;
  int32_t lowest = -128;
  int32_t highest = 127;
  // No input is larger in size. A low bound allows cheaper arithmetic.
  double greatest_sum = 0x1p31;
};

// An int32 times its factor, rounded, plus the zero point, clamped.
BoundOperation Rescale(const RescaleAttributes& attr);

}  // namespace rung
