#pragma once

#include <rung/codegen/kernel.h>
#include <rung/quant/multiplier.h>

#include <optional>

// Three ways for a kernel to take floor(x * multiplier + 1/2), all exact, from the cheapest to the most
// general.

namespace rung {

// For few possible inputs, the whole function with both zero points: (q * slope + intercept) >> shift.
struct IntegerLine {
  int32_t slope = 0;
  int32_t intercept = 0;
  int32_t shift = 0;
};

// A line that is exact for every q from `lowest` to `highest`, and does not overflow. For 8-bit inputs there
// nearly always is one.
std::optional<IntegerLine> FitLine(FixedPointMultiplier multiplier, int32_t input_zero_point,
                                   int32_t output_zero_point, int32_t lowest, int32_t highest);

// For a narrow output: exact while the result is below 2^26 in size, and at least that large beyond.
// `exponent` is at most kGreatestNarrowExponent.
inline constexpr int32_t kGreatestNarrowExponent = 24;
I32 MultiplyNarrow(I32 x, I32 mantissa, I32 exponent);

// Exact up to the ends of int32, where it saturates.
I32 MultiplyWide(I32 x, I32 mantissa, I32 exponent);

struct KernelMultiplier {
  I32 mantissa;
  I32 exponent;
};

// QuantizeMultiplier of the float64 quotient of two valid scales, without float64.
KernelMultiplier QuantizeQuotient(F32 numerator, F32 denominator);

}  // namespace rung
