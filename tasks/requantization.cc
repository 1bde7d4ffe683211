#include <rung/tasks/requantization.h>

#include <rung/codegen/float_primitives.h>
#include <rung/codegen/integer_primitives.h>

#include <algorithm>
#include <cmath>

namespace rung {
namespace {

I32 OneIf(Bool condition) { return Select(condition, I32(1), I32(0)); }

I32 MultiplyNarrow(I32 x, I32 mantissa, I32 exponent) {
  // Moves x up until the product's high half holds the result and at least one bit to round with.
  const I32 up = Max(exponent + 2, 0);
  const I32 limit = INT32_MAX >> up;
  return ((MultiplyHigh(Clamp(x, -1 - limit, limit) << up, mantissa) >> (up - exponent - 2)) + 1) >> 1;
}

I32 MultiplyWide(I32 x, I32 mantissa, I32 exponent) {
  const U32 low = Bitcast<U32>(x) * Bitcast<U32>(mantissa);
  const I32 high = MultiplyHigh(x, mantissa);
  // The product's bit that is worth a half, within its word.
  const I32 half_bit = (30 - exponent) & 31;
  const U32 low_sum = low + (1 << Bitcast<U32>(half_bit));
  const I32 high_sum = high + OneIf(low_sum < low);
  const I32 shifted = Bitcast<I32>((Bitcast<U32>(high_sum) << Bitcast<U32>(31 - half_bit)) |
                                   (low_sum >> 1 >> Bitcast<U32>(half_bit)));
  const I32 sign = high_sum >> 31;
  return Select(exponent < -1, ((high >> half_bit) + 1) >> 1,
                Select((high_sum >> half_bit) == sign, shifted, sign ^ INT32_MAX));
}

}  // namespace

std::optional<IntegerLine> FitLine(FixedPointMultiplier multiplier, int32_t input_zero_point,
                                   int32_t output_zero_point, int32_t lowest, int32_t highest) {
  if (std::abs(int64_t{input_zero_point}) > (1 << 16)) return std::nullopt;
  const auto level = [&](int64_t q) {
    return ((((q - input_zero_point) * multiplier.mantissa >> (30 - multiplier.exponent)) + 1) >> 1) +
           output_zero_point;
  };
  // As many fraction bits as leave room for the product and the intercept, each as large as the levels' span.
  const int shift =
      29 - std::bit_width<uint64_t>(std::max(std::abs(level(lowest)), std::abs(level(highest))) + 1);
  if (shift < 0) return std::nullopt;
  const int64_t nearest = std::llround(std::ldexp(multiplier.mantissa, multiplier.exponent - 31 + shift));
  for (const int64_t slope : {nearest, nearest + 1, nearest - 1}) {
    int64_t least = INT64_MIN;
    int64_t greatest = INT64_MAX;
    for (int64_t q = lowest; q <= highest; ++q) {
      const int64_t needed = (level(q) << shift) - q * slope;
      least = std::max(least, needed);
      greatest = std::min(greatest, needed + (1 << shift) - 1);
    }
    if (least <= greatest)
      return IntegerLine{static_cast<int32_t>(slope), static_cast<int32_t>(least), shift};
  }
  return std::nullopt;
}

I32 Requantize(I32 x, const KernelMultiplier& multiplier, I32 zero_point, bool is_narrow) {
  const auto [mantissa, exponent] = multiplier;
  return is_narrow ? MultiplyNarrow(x, mantissa, exponent) + zero_point
                   : AddSaturating(MultiplyWide(x, mantissa, exponent), zero_point);
}

KernelMultiplier QuantizeQuotient(F32 numerator, F32 denominator) {
  Kernel& k = numerator.kernel();
  const I32 dividend = SignificandOf(numerator);
  const I32 divisor = SignificandOf(denominator);
  const Variable<int32_t> remainder = k.Declare(Select(dividend < divisor, dividend << 1, dividend));
  const Variable<int32_t> quotient = k.Declare(I32(0));
  k.For(0, 31, 1, [&](U32) {
    const I32 rest = remainder.Get();
    quotient.Set((quotient.Get() << 1) + OneIf(rest >= divisor));
    remainder.Set(Select(rest >= divisor, rest - divisor, rest) << 1);
  });
  // A float64 quotient has 22 more bits, so a remainder within 2^-23 of a half is first rounded to the half.
  const I32 mantissa = quotient.Get() + OneIf(divisor - remainder.Get() <= (divisor >> 22));
  const I32 exponent = ((Bitcast<I32>(Abs(numerator)) - Bitcast<I32>(Abs(denominator))) >> 23) + 1;
  return {Select(exponent < -31, 0, Select(exponent > 30, INT32_MAX, mantissa)), Clamp(exponent, -31, 30)};
}

}  // namespace rung
