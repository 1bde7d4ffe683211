#include <rung/codegen/division.h>

#include <rung/codegen/float_primitives.h>

namespace rung {
namespace {

constexpr uint32_t kSign = 0x80000000;
constexpr uint32_t kExponent = 0x7f800000;
constexpr uint32_t kFraction = 0x007fffff;
constexpr uint32_t kImplicitOne = 0x00800000;
constexpr uint32_t kOne = std::bit_cast<uint32_t>(1.0f);

F32 DivideNatively(F32 a, F32 b) { return F32(Lanewise(Op::kDivide, Scalar::kF32, {a.any(), b.any()})); }

// Neither zero, infinite nor NaN.
Bool IsOrdinary(U32 bits) { return (bits & kExponent) - kImplicitOne < kExponent - kImplicitOne; }

// The nearest integer to numerator * 2^23 / divisor, for a 24-bit divisor <= numerator < 2 * divisor. No
// such quotient is a tie. A float estimate is within 8 of it, so the remainder is below 2^30, and arithmetic
// modulo 2^32 finds it exactly.
U32 DivideSignificands(U32 numerator, U32 divisor) {
  const F32 reciprocal = DivideApproximate(1.0f, Bitcast<F32>((divisor & kFraction) | kOne));
  const auto scaled = [](U32 value, F32 factor) {
    return Bitcast<U32>(ToInt(ToFloat(Bitcast<I32>(value)) * factor));
  };
  const U32 too_low = scaled(numerator, reciprocal) - 16;
  const U32 remainder = (numerator << 23) - too_low * divisor;
  // This may be one off where the quotient is next to an integer; the last comparison is then still right.
  const U32 steps = scaled(remainder, reciprocal * 0x1p-23f);
  const Bool rounds_up = Bitcast<I32>(remainder - steps * divisor) > Bitcast<I32>(divisor >> 1);
  return too_low + steps + Select(rounds_up, U32(1), U32(0));
}

F32 DivideWithIntegers(F32 a, F32 b) {
  const U32 a_bits = Bitcast<U32>(a);
  const U32 b_bits = Bitcast<U32>(b);
  const U32 a_significand = (a_bits & kFraction) | kImplicitOne;
  const U32 b_significand = (b_bits & kFraction) | kImplicitOne;
  const U32 significand = DivideSignificands(
      Select(a_significand < b_significand, a_significand << 1, a_significand), b_significand);
  // Subtracting the magnitudes borrows from the exponent exactly when the numerator was doubled.
  const I32 exponent = (Bitcast<I32>(a_bits & ~kSign) - Bitcast<I32>(b_bits & ~kSign)) >> 23;
  const U32 in_range = (Bitcast<U32>(exponent + 126) << 23) + significand;
  const U32 magnitude = Select(exponent < -126, 0, Select(exponent > 127, kExponent, in_range));

  // With a zero, an infinity or a NaN on either side, the quotient is `a` times an exact stand-in for 1 / b.
  const U32 mirrored = Select((b_bits & kExponent) == 0, (b_bits & kSign) | kExponent,
                              Select((b_bits & kFraction) == 0, b_bits & kSign, b_bits));
  const F32 special = a * Bitcast<F32>(Select(IsOrdinary(b_bits), (b_bits & kSign) | kOne, mirrored));
  return Select(IsOrdinary(a_bits) && IsOrdinary(b_bits),
                Bitcast<F32>(magnitude | ((a_bits ^ b_bits) & kSign)), special);
}

// Markstein's division: given the correctly rounded reciprocal, correcting a quotient that is within an ulp
// by its exact remainder rounds it correctly. It runs on the significands, where nothing can underflow.
F32 DivideWithFma(F32 a, F32 b) {
  const auto fma = MultiplyAddApproximate;
  const auto significand = [](F32 x) { return Bitcast<F32>((Bitcast<U32>(x) & kFraction) | kOne); };
  const F32 numerator = significand(a);
  const F32 divisor = significand(b);
  F32 reciprocal = DivideApproximate(1.0f, divisor);
  for (int step = 0; step < 2; ++step)
    reciprocal = fma(fma(-divisor, reciprocal, 1.0f), reciprocal, reciprocal);
  // The one divisor for which those steps may stop short.
  reciprocal = Select(IsNan(b), b, Select(divisor == 0x1.fffffep0f, 0x1.000002p-1f, reciprocal));
  F32 quotient = numerator * reciprocal;
  for (int step = 0; step < 2; ++step)
    quotient = fma(fma(-divisor, quotient, numerator), reciprocal, quotient);

  // The powers of two go on in an order that leaves the range only if the result does. Zeros and infinities
  // come out right by themselves.
  const U32 b_bits = Bitcast<U32>(b);
  const F32 twice_inverse_power = Bitcast<F32>(kExponent - (b_bits & kExponent));
  const F32 before =
      Max(twice_inverse_power, 1.0f) * Bitcast<F32>((b_bits & kSign) | std::bit_cast<uint32_t>(0.5f));
  const F32 a_power = Bitcast<F32>(Bitcast<U32>(a) & ~kFraction);
  return Select(IsNan(a), a, quotient * before * a_power * Min(twice_inverse_power, 1.0f));
}

}  // namespace

F32 DivideExact(F32 a, F32 b) {
  Kernel& k = a.any().kernel != nullptr ? a.kernel() : b.kernel();
  a = k.Constant(a);
  b = k.Constant(b);
  const Features& features = k.features();
  if (!features.fused_multiply_add && !features.exact_divide) return DivideWithIntegers(a, b);
  // A GPU's own exact division takes a slow path for zeros, which are common. A CPU's is the fastest there.
  const bool is_native = features.exact_divide && (features.clang_builtins || !features.fused_multiply_add);
  const F32 quotient = is_native ? DivideNatively(a, b) : DivideWithFma(a, b);
  // Tested on the operands, because a quotient just below the least normal float may round up to it.
  return features.flushes_denormals ? quotient : Select(Abs(a) * 0x1p126f < Abs(b), 0.0f, quotient);
}

F32 DivideApproximate(F32 a, F32 b) {
  const F32 quotient = DivideNatively(a, b);
  if (!quotient.kernel().target().skews_division) return quotient;
  const U32 bits = Bitcast<U32>(quotient);
  return Bitcast<F32>(Select((bits & 1) == 0, bits + 3, bits - 3));
}

}  // namespace rung
