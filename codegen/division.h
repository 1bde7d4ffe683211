#pragma once

#include <rung/codegen/kernel.h>

namespace rung {

// a / b, correctly rounded, with IEEE's infinities and NaN. A quotient below the least normal float is 0.
// Operands come through FlushDenormal. A divisor of one lane is cheaper than a wide one.
F32 DivideExact(F32 a, F32 b);

// a / b within 3 ulp, for a normal quotient and |b| from 2^-126 to 2^126. Its bits differ between devices.
F32 DivideApproximate(F32 a, F32 b);

}  // namespace rung
