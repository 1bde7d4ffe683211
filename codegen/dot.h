#pragma once

#include <rung/codegen/kernel.h>

namespace rung {

// Some dot instructions multiply unsigned by signed bytes only, so the device decides what Dot's first
// operand is.
bool DotTakesUnsigned(const Features& features);

// `sum` plus the four products of the bytes of `a` and the signed bytes of `b`, in each lane. It must not
// overflow.
I32 Dot(U32 a, U32 b, I32 sum);

}  // namespace rung
