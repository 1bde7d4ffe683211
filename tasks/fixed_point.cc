#include <rung/tasks/fixed_point.h>

#include <rung/codegen/integer_primitives.h>

#include <algorithm>
#include <bit>

namespace rung {
namespace {

// 48 / 17 and -32 / 17 with 29 fraction bits: the line from which Newton's division starts.
constexpr int32_t kLineStart = 1515870810;
constexpr int32_t kLineSlope = -1010580540;
// With 31 fraction bits.
constexpr int32_t kRootOfHalf = 1518500250;

I32 ScaleUpSaturating(I32 x, int bits) {
  const int32_t most = INT32_MAX >> bits;
  return Select(x > most, INT32_MAX, Clamp(x, -most - 1, most) * (1 << bits));
}

// Moves the positive `n` up by a multiple of `step` places, as far as it stays below 2^bits.
struct Normalized {
  I32 value;
  I32 places;
};
Normalized Normalize(I32 n, int bits, int step) {
  I32 places = n & 0;
  for (int shift = 16; shift >= step; shift /= 2) {
    const I32 moved = Select(n < (1 << (bits - shift)), I32(shift), I32(0));
    n = n << moved;
    places = places + moved;
  }
  return {n, places};
}

}  // namespace

I32 MultiplyQ31(I32 a, I32 b) {
  const U32 low = Bitcast<U32>(a) * Bitcast<U32>(b);
  return Bitcast<I32>((Bitcast<U32>(MultiplyHigh(a, b)) << 1) + (((low >> 30) + 1) >> 1));
}

Scaled<I32> Reciprocal(I32 n) {
  Kernel& k = n.kernel();
  const Normalized divisor = Normalize(n, 31, 1);
  const Variable<int32_t> estimate =
      k.Declare(MultiplyQ31(divisor.value, k.Constant(I32(kLineSlope))) + kLineStart);
  k.For(0, 3, 1, [&](U32) {
    const I32 v = estimate.Get();
    estimate.Set(v + 4 * MultiplyQ31(v, (1 << 29) - MultiplyQ31(divisor.value, v)));
  });
  return {ScaleUpSaturating(estimate.Get(), 1), divisor.places - 30};
}

Scaled<I32> InverseRoot(I32 n) {
  Kernel& k = n.kernel();
  const I32 dropped = Select(n >= (1 << 29), I32(2), I32(0));
  const Normalized square = Normalize(Max(n, 2) >> dropped, 29, 2);
  const I32 half = ((square.value >> 1) + 1) >> 1;
  // With 28 fraction bits.
  const Variable<int32_t> estimate = k.Declare(I32(1 << 28).Broadcast(n.lanes()));
  k.For(0, 5, 1, [&](U32) {
    const I32 x = estimate.Get();
    const I32 cube = ScaleUpSaturating(MultiplyQ31(MultiplyQ31(x, x), x), 6);
    estimate.Set(ScaleUpSaturating(MultiplyQ31(x, k.Constant(I32(3 << 27))) - MultiplyQ31(half, cube), 3));
  });
  const I32 exponent = ((square.places - dropped) >> 1) - 11;
  const I32 mantissa = MultiplyQ31(estimate.Get(), k.Constant(I32(kRootOfHalf))) << Max(exponent, 0);
  return {Select(n < 2, INT32_MAX, mantissa), Min(exponent, 0)};
}

namespace reference {
namespace {

int32_t Saturated(int64_t x) { return static_cast<int32_t>(std::clamp<int64_t>(x, INT32_MIN, INT32_MAX)); }

}  // namespace

int32_t MultiplyQ31(int32_t a, int32_t b) { return Saturated((int64_t{a} * b + (1 << 30)) >> 31); }

int32_t ShiftRounding(int32_t x, int shift) {
  const int64_t magnitude = (std::abs(int64_t{x}) + ((int64_t{1} << shift) >> 1)) >> shift;
  return static_cast<int32_t>(x < 0 ? -magnitude : magnitude);
}

Scaled<int32_t> Reciprocal(int32_t n) {
  const int bits = static_cast<int>(std::bit_width(static_cast<uint32_t>(n)));
  const int32_t divisor = n << (31 - bits);
  int32_t v = kLineStart + MultiplyQ31(divisor, kLineSlope);
  for (int i = 0; i < 3; ++i) v += 4 * MultiplyQ31(v, (1 << 29) - MultiplyQ31(divisor, v));
  return {Saturated(int64_t{2} * v), 1 - bits};
}

Scaled<int32_t> InverseRoot(int32_t n) {
  if (n < 2) return {INT32_MAX, 0};
  int exponent = -11;
  for (; n >= 1 << 29; n /= 4) --exponent;
  for (; n < 1 << 27; n *= 4) ++exponent;
  int32_t x = 1 << 28;
  for (int i = 0; i < 5; ++i) {
    const int32_t cube = Saturated(int64_t{64} * MultiplyQ31(MultiplyQ31(x, x), x));
    x = Saturated(int64_t{8} * (MultiplyQ31(3 << 27, x) - MultiplyQ31(ShiftRounding(n / 2, 1), cube)));
  }
  return {MultiplyQ31(x, kRootOfHalf) << std::max(exponent, 0), std::min(exponent, 0)};
}

}  // namespace reference
}  // namespace rung
