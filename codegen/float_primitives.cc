#include <rung/codegen/float_primitives.h>

namespace rung {
namespace {

F32 Builtin(Op op, F32 x) { return F32(Lanewise(op, Scalar::kF32, {x.any()})); }

// `result`, but `for_nan` where x is NaN. On a device that keeps NaN, `result` has seen to that by itself.
F32 GuardNan(F32 x, F32 for_nan, F32 result) {
  return x.kernel().features().keeps_nan ? result : Select(IsNan(x), for_nan, result);
}

}  // namespace

Bool IsNan(F32 x) {
  // NOLINTNEXTLINE(misc-redundant-expression): only NaN differs from itself.
  return x.kernel().features().keeps_nan ? x != x : (Bitcast<I32>(x) & 0x7fffffff) > 0x7f800000;
}

F32 Abs(F32 x) { return Builtin(Op::kAbs, x); }

I32 SignificandOf(F32 x) { return (Bitcast<I32>(x) & 0x7fffff) | 0x800000; }

F32 FlushDenormal(F32 x) {
  if (x.kernel().features().flushes_denormals) return x;
  const U32 bits = Bitcast<U32>(x);
  return Bitcast<F32>(Select((bits & 0x7f800000) == 0, 0, bits));
}

F32 Opaque(F32 x) {
  const Kernel::Scope whole_kernel(x.kernel(), "");
  return x + x.kernel().Uniform("opaque_zero", 0.0f);
}

F32 Canonical(F32 x) {
  const Kernel::Scope whole_kernel(x.kernel(), "");
  // As a constant it becomes a masked load on x86, which is 30 times slower while its page is untouched.
  const U32 nan = x.kernel().Uniform("canonical_nan", std::bit_cast<uint32_t>(kNan));
  return Bitcast<F32>(Select(
      IsNan(x), nan, Bitcast<U32>(x.kernel().features().flushes_denormals ? Opaque(x) : FlushDenormal(x))));
}

F32 MultiplyExact(F32 a, F32 b) {
  const F32 product = a * b;
  const F32 raised = a * (b * 0x1p24f);
  const F32 tiny = Select(Abs(raised) < 0x1p-102f, 0.0f, raised * 0x1p-24f);
  return GuardNan(raised, product, Select(Abs(raised) <= 0x1p-102f, tiny, product));
}

F32 MultiplyAddApproximate(F32 a, F32 b, F32 c) {
  if (!a.kernel().features().fused_multiply_add) return a * b + c;
  return F32(Lanewise(Op::kFusedMultiplyAdd, Scalar::kF32, {a.any(), b.any(), c.any()}));
}

F32 Floor(F32 x) { return GuardNan(x, x, Builtin(Op::kFloor, x)); }

F32 RoundHalfEven(F32 x) { return GuardNan(x, x, Builtin(Op::kRoundEven, x)); }

F32 RoundHalfAway(F32 x) {
  // With the float just below a half, the sum reaches the next integer from a tie and from nothing less.
  const F32 nearly_half = Bitcast<F32>((Bitcast<U32>(x) & 0x80000000) | std::bit_cast<uint32_t>(0.49999997f));
  return GuardNan(x, x, Builtin(Op::kTruncate, x + nearly_half));
}

F32 RoundHalfUp(F32 x) { return Floor(x + 0.5f); }

F32 ClampKeepingNan(F32 x, F32 low, F32 high) {
  const F32 capped = Select(high < x, high, x);
  return GuardNan(x, x, Select(capped < low, low, capped));
}

F32 ClampNanToMin(F32 x, F32 low, F32 high) { return Min(MaxIgnoringNan(low, x), high); }

F32 MinIgnoringNan(F32 best, F32 x) { return GuardNan(x, best, Select(x < best, x, best)); }

F32 MaxIgnoringNan(F32 best, F32 x) { return GuardNan(x, best, Select(x > best, x, best)); }

}  // namespace rung
