#pragma once

#include <rung/tasks/bound_operation.h>

// LiteRT's 8-bit L2_NORMALIZATION after the sums of squares. The roots are layers of their own, so that each
// is found once for its row.

namespace rung {

enum class RootPart { kMantissa, kExponent };

// That part of InverseRoot, from int32 to int32.
BoundOperation InverseRootOf(RootPart part);

// Inputs: int8 or uint8 values, and both parts of the roots, which broadcast to those. The result is in
// 128ths from the middle of the type.
BoundOperation Normalize(int32_t zero_point);

}  // namespace rung
