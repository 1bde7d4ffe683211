#pragma once

#include <rung/tasks/bound_operation.h>

namespace rung {

// The int32 zero point with which LiteRT spreads int8 over a range. Inputs, float32 and of one shape: the low
// end, at most 0, and the high end, at least 0. A range that is symmetric puts it on a tie, which falls as in
// LiteRT's float64; the rest is float32.
BoundOperation RangeZeroPoint();

}  // namespace rung
