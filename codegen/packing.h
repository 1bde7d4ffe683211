#pragma once

#include <rung/codegen/kernel.h>

// Narrow numbers in 32-bit words. Fields are 4, 8, 16 or 32 bits wide, the first in a word's lowest bits.

namespace rung {

// Each of the words' fields as a lane, extended with its sign or with zeros.
I32 UnpackSigned(U32 words, int bits);
U32 UnpackUnsigned(U32 words, int bits);

// The low `bits` of each lane, in as many words as they fill exactly.
U32 Pack(U32 fields, int bits);

// Between floats and the bits of float16, one to a lane. Narrowing rounds to nearest even, keeps float16
// denormals, overflows to infinity and gives 0x7e00 for NaN.
F32 HalfToFloat(U32 half);
U32 FloatToHalf(F32 x);

}  // namespace rung
