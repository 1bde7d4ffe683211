#pragma once

#include <rung/codegen/kernel.h>

#include <limits>

// Float functions with one meaning on every device, NaN included.

namespace rung {

inline constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
inline constexpr float kInfinity = std::numeric_limits<float>::infinity();

Bool IsNan(F32 x);
F32 Abs(F32 x);
// The 24 bits of a normal float, with its implicit one.
I32 SignificandOf(F32 x);

// `x`, such that arithmetic and comparisons take a denormal as a zero of either sign. Devices differ in
// whether they do so anyway, so a task calls this on any sum or product that may be denormal and whose size
// matters.
F32 FlushDenormal(F32 x);

// x + 0, by a sum that no compiler can see through. Some would otherwise cancel a conversion to float against
// the one back, or take a product with a constant 0 for 0.
F32 Opaque(F32 x);

// One bit pattern for each value: denormals and -0 become +0, and every NaN becomes 0x7fc00000.
F32 Canonical(F32 x);

// a * b, also next to underflow, where devices differ in whether they flush before or after rounding.
F32 MultiplyExact(F32 a, F32 b);

// a * b + c, rounded once with Features::fused_multiply_add and otherwise twice.
F32 MultiplyAddApproximate(F32 a, F32 b, F32 c);

// To integers, as floats. NaN and infinities pass through.
F32 Floor(F32 x);
F32 RoundHalfEven(F32 x);
F32 RoundHalfAway(F32 x);
// Floor(x + 0.5), the sum being rounded first: it takes 0.49999997 to 1.
F32 RoundHalfUp(F32 x);

// NaN passes through. If low > high, the result is low. A bound that is NaN gives an arbitrary result.
F32 ClampKeepingNan(F32 x, F32 low, F32 high);
// NaN gives `low`. Needs low <= high.
F32 ClampNanToMin(F32 x, F32 low, F32 high);

// `best` unless `x` is less, or greater. `best` is not NaN; `x` may be.
F32 MinIgnoringNan(F32 best, F32 x);
F32 MaxIgnoringNan(F32 best, F32 x);

}  // namespace rung
