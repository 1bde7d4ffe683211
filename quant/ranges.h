#pragma once

// From a real range to the constants of TensorFlow's fake-quant operations. Each function takes any
// floats, and follows its formula wherever that leads, to infinities and NaN too.

namespace rung {

// The least and greatest integer level of a quantized type, as floats.
struct Levels {
  float first = 0;
  float last = 0;
};

// `num_bits` is from 1 to 62. `narrow_range` leaves out the lowest level, but only of a signed type.
Levels QuantizeAndDequantizeLevels(int num_bits, bool is_signed, bool narrow_range);

// `num_bits` is from 2 to 16. The levels start at 0, or at 1 with `narrow_range`.
Levels FakeQuantLevels(int num_bits, bool narrow_range);

// The range of a FakeQuant operation, moved so that zero falls on a level.
struct NudgedRange {
  float min = 0;
  float max = 0;
  float scale = 0;
  // Levels over width, which is not always 1 / scale.
  float inverse_scale = 0;
  // How many levels lie below zero.
  float zero_level = 0;
};

// The range [0, 0] gives constants that take every finite value to 0.
NudgedRange NudgeRange(float min, float max, Levels levels);

// The range of QuantizeAndDequantizeV2 and V3, with one end moved so that zero is level 0.
struct ZeroCenteredRange {
  float min = 0;
  float max = 0;
  // A value times this is its level.
  float multiplier = 0;
  // A level times this is its value. It is not always 1 / multiplier.
  float step = 0;
};

ZeroCenteredRange CenterRangeOnZero(float min, float max, Levels levels);

}  // namespace rung
