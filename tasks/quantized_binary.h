#pragma once

#include <rung/quant/multiplier.h>
#include <rung/tasks/bound_operation.h>

// LiteRT's arithmetic on two broadcasting 8-bit tensors. Below, a and b are the inputs less their zero
// points, and R(x, m) is MultiplyRoundingTwice.

namespace rung {

enum class QuantizedBinaryKind {
  // R(R(a * 2^20, first) + R(b * 2^20, second), output). `first` and `second` are below 1.
  kAdd,
  kSub,
  // R((R(a * 2^7, first) - R(b * 2^7, second))^2, output). `first` and `second` are at most 1 / 2.
  kSquaredDifference,
  // R(a * b, output).
  kMul,
  // R(a, first) if a >= 0, else R(a * b, output).
  kPrelu,
};

struct QuantizedBinaryAttributes {
  QuantizedBinaryKind kind = QuantizedBinaryKind::kAdd;
  int32_t first_zero_point = 0;
  int32_t second_zero_point = 0;
  FixedPointMultiplier first;
  FixedPointMultiplier second;
  FixedPointMultiplier output;
  // Added to the result, which is then clamped. The output has the type of the first input.
  int32_t output_zero_point = 0;
  int32_t low = 0;
  int32_t high = 0;
};

BoundOperation QuantizedBinary(const QuantizedBinaryAttributes& attr);

}  // namespace rung
