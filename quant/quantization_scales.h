#pragma once

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <array>
#include <cstddef>
#include <ostream>
#include <span>
#include <type_traits>
#include <vector>

namespace rung {

// The factors of a quantize and dequantize pair, for N channels. With N = std::dynamic_extent the count
// is set at run time.
template <typename T, size_t N>
struct QuantizationScales {
  using Factors = std::conditional_t<N == std::dynamic_extent, std::vector<T>, std::array<T, N>>;

  // A value times this is its level, counted from the level of zero.
  Factors quantize_scale = {};
  // Such a level times this is its value. It is not always 1 / quantize_scale.
  Factors dequantize_scale = {};

  bool operator==(const QuantizationScales&) const = default;
};

using UniformQuantizationScales = QuantizationScales<float, 1>;

template <size_t Channels = std::dynamic_extent>
using PerChannelQuantizationScales = QuantizationScales<float, Channels>;

// Prints "QuantizationScales[quantize={2,4},dequantize={0.5,0.25}]": six significant digits, in any locale.
template <typename T, size_t N>
std::ostream& operator<<(std::ostream& stream, const QuantizationScales<T, N>& scales) {
  return stream << absl::StrCat("QuantizationScales[quantize={", absl::StrJoin(scales.quantize_scale, ","),
                                "},dequantize={", absl::StrJoin(scales.dequantize_scale, ","), "}]");
}

}  // namespace rung
