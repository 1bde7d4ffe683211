#include <rung/quant/multiplier.h>

#include <cmath>

namespace rung {

FixedPointMultiplier QuantizeMultiplier(double factor) {
  int exponent = 0;
  int64_t mantissa = std::llround(std::ldexp(std::frexp(factor, &exponent), 31));
  if (mantissa > INT32_MAX) {
    mantissa /= 2;
    ++exponent;
  }
  if (exponent < -31) return {};
  if (exponent > 30) return {INT32_MAX, 30};
  return {static_cast<int32_t>(mantissa), exponent};
}

}  // namespace rung
