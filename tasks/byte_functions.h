#pragma once

#include <rung/quant/multiplier.h>
#include <rung/tasks/bound_operation.h>

#include <array>

// Layers that give one 8-bit value for each element of their one input.

namespace rung {

// The results for an int8 or uint8 input, from its least value up. Each fits the output's type.
using ByteTable = std::array<int32_t, 256>;

BoundOperation LookUp(const ByteTable& table, DataType output);

// From float32: x / scale, rounded with halves away from zero, plus the zero point, clamped. NaN gives the
// least value.
BoundOperation QuantizeHalfAway(float scale, int32_t zero_point, DataType output);

// From int32: MultiplyRoundingTwice(x - offset), plus the zero point, clamped. Unlike in Rescale, the
// mantissa may be below 2^30, as that of LiteRT's MEAN is.
BoundOperation RescaleSum(int32_t offset, FixedPointMultiplier multiplier, int32_t zero_point,
                          DataType output);

}  // namespace rung
