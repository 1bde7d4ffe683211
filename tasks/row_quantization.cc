#include <rung/tasks/row_quantization.h>

#include <rung/codegen/division.h>
#include <rung/codegen/float_primitives.h>

namespace rung {
namespace {

// A float64 has this many more bits than a float32.
constexpr int kExtraBits = 29;
constexpr int32_t kLowMask = (1 << kExtraBits) - 1;

// high * 2^29 + low, with low from 0 to 2^29 - 1.
struct Wide {
  I32 high;
  I32 low;
};

// A positive float64. The significand's high part is a float32's, and the exponent has a float32's bias.
struct Double {
  Wide significand;
  I32 exponent;
};

Wide Carried(I32 high, I32 low) { return {high + (low >> kExtraBits), low & kLowMask}; }
Wide Difference(const Wide& a, const Wide& b) { return Carried(a.high - b.high, a.low - b.low); }
Wide Doubled(const Wide& a) { return Carried(a.high << 1, a.low << 1); }
Wide Choose(Bool condition, const Wide& a, const Wide& b) {
  return {Select(condition, a.high, b.high), Select(condition, a.low, b.low)};
}

I32 ExponentOf(F32 x) { return Bitcast<I32>(x) >> 23; }

// larger + smaller, rounded to float64.
Double Sum(F32 larger, F32 smaller) {
  const I32 gap = ExponentOf(larger) - ExponentOf(smaller);
  const I32 addend = Select(ExponentOf(smaller) == 0, 0, SignificandOf(smaller));
  const I32 lost = Clamp(gap - kExtraBits, 1, 25);
  const I32 rounded = (addend + (1 << (lost - 1)) - 1 + ((addend >> lost) & 1)) >> lost;
  const I32 exact = Bitcast<I32>(Bitcast<U32>(addend) << Bitcast<U32>(Max(kExtraBits - gap, 0))) & kLowMask;
  const Wide sum = {SignificandOf(larger) + (addend >> Min(gap, 24)),
                    Select(gap > kExtraBits, rounded, exact)};
  // A sum that carries has a last bit of 0, so halving it is exact.
  const Wide halved = {sum.high >> 1, (sum.low >> 1) | ((sum.high & 1) << (kExtraBits - 1))};
  return {Choose(sum.high > 0xffffff, halved, sum), ExponentOf(larger) + (sum.high >> 24)};
}

// The bits of a / b, rounded to float64 and then to float32. They are below 2^23 if it underflows.
I32 QuotientBits(const Double& a, const Double& b) {
  Kernel& k = a.exponent.kernel();
  const Wide& divisor = b.significand;
  const Bool is_smaller = Difference(a.significand, divisor).high < 0;
  const Wide start = Choose(is_smaller, Doubled(a.significand), a.significand);
  const Variable<int32_t> high = k.Declare(start.high);
  const Variable<int32_t> low = k.Declare(start.low);
  const Variable<int32_t> quotient = k.Declare(I32(0).Broadcast(start.high.lanes()));
  k.For(0, 24, 1, [&](U32) {
    const Wide rest = {high.Get(), low.Get()};
    const Wide less = Difference(rest, divisor);
    const Wide next = Doubled(Choose(less.high < 0, rest, less));
    quotient.Set((quotient.Get() << 1) + 1 + (less.high >> 31));
    high.Set(next.high);
    low.Set(next.low);
  });
  // What is within 2^-30 of a half becomes the half in float64, and then goes to even.
  const Wide past_half = Difference({high.Get(), low.Get()}, divisor);
  const Bool is_tie = (past_half.high == 0 && past_half.low <= divisor.high) ||
                      (past_half.high == -1 && kLowMask - past_half.low < divisor.high);
  const I32 up = Select(is_tie, quotient.Get() & 1, 1 + (past_half.high >> 31));
  const I32 exponent = a.exponent - b.exponent + Select(is_smaller, I32(125), I32(126));
  return (Min(exponent, 252) << 23) + quotient.Get() + up;
}

// The nearest integer to end / scale, which is from 0 to 256. TensorFlow rounds 127 less it, or it less 128,
// away from zero, which takes ties down up to 127 and up from there. No other quotient is near enough to a
// tie for float64 to move it.
I32 LevelsTo(F32 end, F32 scale) {
  const I32 shift = ExponentOf(end) - ExponentOf(scale) + 1;
  const Bool is_tiny = shift < 0 || ExponentOf(end) == 0;
  const I32 below = ToInt(DivideApproximate(Select(is_tiny, scale, end), scale));
  // The terms wrap, but their difference is small.
  const U32 twice_end = Bitcast<U32>(SignificandOf(end)) << Bitcast<U32>(shift & 31);
  const I32 past_half =
      Bitcast<I32>(twice_end - Bitcast<U32>(2 * below + 1) * Bitcast<U32>(SignificandOf(scale)));
  return Select(is_tiny, 0,
                below + Select(past_half > 0 || (past_half == 0 && below >= 127), I32(1), I32(0)));
}

}  // namespace

RowQuantization QuantizationOfRow(F32 below, F32 above) {
  Kernel& k = below.kernel();
  const F32 larger = Max(below, above);
  const Double width = Sum(larger, Min(below, above));
  // The first half of the lanes divides the width by 255, and the second the other way round.
  const int rows = below.lanes();
  const Bool is_first = k.Ramp(2 * rows) < rows;
  const auto twice = [](I32 x) { return Generate(2, [&](int) { return x; }); };
  const auto width_or_255 = [&](Bool takes_width) {
    return Double{
        Choose(takes_width, {twice(width.significand.high), twice(width.significand.low)}, {0xff0000, 0}),
        Select(takes_width, twice(width.exponent), 127 + 7)};
  };
  const I32 quotients = QuotientBits(width_or_255(is_first), width_or_255(!is_first));
  const I32 bits[] = {quotients.Slice(0, rows), quotients.Slice(rows, rows)};
  const Bool is_infinite = ExponentOf(larger) == 255;
  const Bool is_unusable = bits[0] < 0x800000 || is_infinite;
  const F32 scale = Select(is_unusable, 1.0f, Bitcast<F32>(bits[0]));
  // Where this test is close, both ends give the same zero point.
  const Bool from_below = below + scale < above;
  const I32 levels = LevelsTo(Select(is_unusable, 0.0f, Select(from_below, below, above)), scale);
  return {Select(is_infinite, kNan, scale), Select(is_unusable, 0.0f, Bitcast<F32>(bits[1])),
          Select(is_unusable, 0, Select(from_below, levels - 128, 127 - levels))};
}

}  // namespace rung
