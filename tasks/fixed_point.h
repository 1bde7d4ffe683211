#pragma once

#include <rung/codegen/kernel.h>

#include <cstdint>

// The fixed-point functions behind LiteRT's 8-bit SOFTMAX, RSQRT and L2_NORMALIZATION. They are not correctly
// rounded, so every step is part of their meaning.

namespace rung {

// mantissa * 2^(exponent - 31).
template <typename T>
struct Scaled {
  T mantissa;
  T exponent;
};

// a * b / 2^31, with halves rounded up. Not both are -2^31.
I32 MultiplyQ31(I32 a, I32 b);

// About 1 / n and 1 / sqrt(n). The first needs n > 0; the second gives nearly 1 for n < 2.
Scaled<I32> Reciprocal(I32 n);
Scaled<I32> InverseRoot(I32 n);

namespace reference {

int32_t MultiplyQ31(int32_t a, int32_t b);
// x / 2^shift, with halves rounded away from zero.
int32_t ShiftRounding(int32_t x, int shift);

Scaled<int32_t> Reciprocal(int32_t n);
Scaled<int32_t> InverseRoot(int32_t n);

}  // namespace reference
}  // namespace rung
