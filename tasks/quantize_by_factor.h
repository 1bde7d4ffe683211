#pragma once

#include <rung/tasks/bound_operation.h>
#include <rung/tasks/rounding.h>

namespace rung {

struct QuantizeByFactorAttributes {
  // Positive and finite.
  float factor = 1;
  DataType type = DataType::kInt8;
  // The type holds these.
  int32_t lowest = -128;
  int32_t highest = 127;
  RoundMode round_mode = RoundMode::kHalfToEven;
};

// A float times the factor, rounded and clamped. NaN gives 0.
BoundOperation QuantizeByFactor(const QuantizeByFactorAttributes& attr);

// An integer, as a float32, times the factor. `type` is a float type.
BoundOperation DequantizeByFactor(float factor, DataType type);

}  // namespace rung
