#include <rung/codegen/integer_primitives.h>

#include <rung/base/shape.h>

namespace rung {

U32 MultiplyHigh(U32 a, U32 b) {
  const U32 native(Lanewise(Op::kMultiplyHigh, Scalar::kU32, {a.any(), b.any()}));
  Kernel& k = native.kernel();
  if (k.features().native_multiply_high) return native;
  a = k.Constant(a);
  b = k.Constant(b);
  const U32 a_low = a & 0xffff;
  const U32 b_low = b & 0xffff;
  const U32 a_high = a >> 16;
  const U32 b_high = b >> 16;
  const U32 middle = a_high * b_low + (a_low * b_low >> 16);
  return a_high * b_high + (middle >> 16) + ((a_low * b_high + (middle & 0xffff)) >> 16);
}

I32 MultiplyHigh(I32 a, I32 b) {
  const I32 native(Lanewise(Op::kMultiplyHigh, Scalar::kI32, {a.any(), b.any()}));
  Kernel& k = native.kernel();
  if (k.features().native_multiply_high) return native;
  a = k.Constant(a);
  b = k.Constant(b);
  // Read as unsigned, a negative factor is 2^32 too large.
  return Bitcast<I32>(MultiplyHigh(Bitcast<U32>(a), Bitcast<U32>(b)) - Bitcast<U32>((a >> 31) & b) -
                      Bitcast<U32>((b >> 31) & a));
}

I32 AddSaturating(I32 a, I32 b) { return Clamp(a, INT32_MIN - Min(b, 0), INT32_MAX - Max(b, 0)) + b; }

I32 SubtractSaturating(I32 a, I32 b) { return Clamp(a, INT32_MIN + Max(b, 0), INT32_MAX + Min(b, 0)) - b; }

Divisor::Divisor(Kernel& k, const std::string& name, int64_t value) {
  // The multiplier is rounded up by less than 2^-31 of itself, too little to move a quotient of n < 2^31.
  const int shift = std::bit_width(static_cast<uint64_t>(value - 1));
  value_ = k.Size(name, value);
  multiplier_ = k.Size(name + "_multiplier", CeilDiv(int64_t{1} << (31 + shift), value));
  shift_ = k.Size(name + "_shift", shift);
}

}  // namespace rung
