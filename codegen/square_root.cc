#include <rung/codegen/square_root.h>

#include <rung/codegen/division.h>
#include <rung/codegen/float_primitives.h>

namespace rung {
namespace {

constexpr uint32_t kExponent = 0x7f800000;

F32 SqrtNatively(F32 x) { return F32(Lanewise(Op::kSquareRoot, Scalar::kF32, {x.any()})); }

// The nearest integer to the root of n * 2^23, for n from 2^23 to 2^25. No such root is a tie. An estimate
// within 32 of it leaves a remainder below 2^31, which arithmetic modulo 2^32 finds exactly.
U32 RootOfSignificand(I32 n) {
  const auto remainder = [&](I32 root) {
    return Bitcast<I32>((Bitcast<U32>(n) << 23) - Bitcast<U32>(root) * Bitcast<U32>(root));
  };
  const F32 square = ToFloat(n) * 0x1p23f;
  const F32 root = SqrtNatively(square);
  // Through a division, the estimate is as poor as that of the weakest devices when a target poses as one.
  const F32 estimate = n.kernel().target().skews_division ? DivideApproximate(square, root) : root;
  const I32 rough = ToInt(estimate);
  // One step of Newton's method comes within 1.5.
  const I32 close = rough + ToInt(DivideApproximate(ToFloat(remainder(rough)), estimate + estimate));
  const I32 left = remainder(close);
  return Bitcast<U32>(Select(left > close, close + 1, Select(left <= -close, close - 1, close)));
}

}  // namespace

F32 SqrtExact(F32 x) {
  if (x.kernel().features().exact_divide) return SqrtNatively(x);
  const U32 bits = Bitcast<U32>(x);
  const U32 exponent = bits >> 23;
  // An odd power of two gives a factor of 2 to the significand.
  const U32 significand = RootOfSignificand(SignificandOf(x) << Bitcast<I32>((exponent & 1) ^ 1));
  const U32 ordinary = ((exponent + 125) >> 1 << 23) + significand;
  const U32 special = Select(bits == kExponent, bits, std::bit_cast<uint32_t>(kNan));
  return Bitcast<F32>(
      Select((bits & kExponent) == 0, bits & 0x80000000, Select(bits < kExponent, ordinary, special)));
}

}  // namespace rung
