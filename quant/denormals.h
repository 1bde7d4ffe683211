#pragma once

#include <cfloat>
#include <cmath>

// rung's one rule for float32 denormals: as an input, a parameter, an intermediate or a result, a
// denormal counts as zero. Devices differ in whether they flush, so host and kernels both do it by hand.

namespace rung {

// +0 for a denormal or a zero; any other value, NaN included, unchanged.
inline float FlushDenormal(float value) { return std::fabs(value) < FLT_MIN ? 0.0f : value; }

// a / b under that rule. The test is on the exact quotient, before it is rounded.
inline float FlushedQuotient(float a, float b) {
  return std::fabs(double{a}) < std::fabs(double{b}) * FLT_MIN ? 0.0f : a / b;
}

// a * b under that rule. The test is on the product rounded to 24 bits.
inline float FlushedProduct(float a, float b) {
  return std::fabs(static_cast<float>(double{a} * b * 0x1p24)) < 0x1p-102f ? 0.0f : a * b;
}

// Whether `scale` can be a quantization scale: positive, finite and not denormal.
inline bool IsValidScale(float scale) { return scale >= FLT_MIN && scale <= FLT_MAX; }

}  // namespace rung
