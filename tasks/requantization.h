#pragma once

#include <rung/codegen/kernel.h>
#include <rung/quant/multiplier.h>

#include <optional>

// Exact ways for a kernel to take floor(x * multiplier + 1/2).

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

struct KernelMultiplier {
  I32 mantissa;
  I32 exponent;
};

inline constexpr int32_t kGreatestNarrowExponent = 24;

// That plus the zero point, saturating at the ends of int32. `is_narrow` is cheaper, and needs an exponent of
// at most kGreatestNarrowExponent and a small zero point. It is exact below 2^25 in size, and at least that
// beyond.
I32 Requantize(I32 x, const KernelMultiplier& multiplier, I32 zero_point, bool is_narrow);

// QuantizeMultiplier of the float64 quotient of two valid scales, without float64.
KernelMultiplier QuantizeQuotient(F32 numerator, F32 denominator);

}  // namespace rung
