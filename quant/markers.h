#pragma once

#include <rung/base/status.h>
#include <rung/quant/quantization_scales.h>

#include <array>
#include <span>
#include <string>

// The TensorFlow operations that TF-TRT treats as marks of where a tensor is quantized, and their scales.

namespace rung {

inline constexpr std::array<const char*, 4> kQuantizationOpNames = {
    "QuantizeAndDequantizeV2",
    "QuantizeAndDequantizeV3",
    "FakeQuantWithMinMaxVars",
    "FakeQuantWithMinMaxArgs",
};

// Those that TF-TRT converts to Q/DQ layers in explicit-precision mode.
inline constexpr std::array<const char*, 1> kExplicitQuantizationOpNames = {"QuantizeAndDequantizeV2"};

// Whether `op` is among kQuantizationOpNames.
bool IsQuantizeAndDequantizeOp(absl::string_view op);

// One of those operations, with the attributes that bear on its scales. The defaults are TensorFlow's.
struct QuantizationMarker {
  std::string op;
  int num_bits = 8;
  // The FakeQuant operations have no such attribute, and ignore it.
  bool signed_input = true;
  bool narrow_range = false;
};

// The scales that the marker's own arithmetic gives [min, max]. Both pass IsValidScale: a range of zeros,
// or one so narrow that its step is denormal, gets 1 and 1, and any other without such scales is refused.
absl::StatusOr<UniformQuantizationScales> ScalesFromRange(const QuantizationMarker& marker, float min,
                                                          float max);

// The same for each channel. `mins` and `maxes` are equally long.
absl::StatusOr<PerChannelQuantizationScales<>> ScalesFromRanges(const QuantizationMarker& marker,
                                                                std::span<const float> mins,
                                                                std::span<const float> maxes);

}  // namespace rung
