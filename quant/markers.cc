#include <rung/quant/markers.h>

#include <absl/strings/match.h>
#include <rung/quant/denormals.h>
#include <rung/quant/finite_range.h>
#include <rung/quant/ranges.h>

#include <algorithm>

namespace rung {
namespace {

bool IsFakeQuant(const QuantizationMarker& marker) { return absl::StartsWith(marker.op, "FakeQuant"); }

absl::StatusOr<Levels> LevelsOf(const QuantizationMarker& marker) {
  if (!IsQuantizeAndDequantizeOp(marker.op)) {
    return Invalid("'", marker.op, "' is not a quantization marker; the markers are ",
                   absl::StrJoin(kQuantizationOpNames, ", "));
  }
  const bool fake_quant = IsFakeQuant(marker);
  const int fewest = fake_quant ? 2 : 1;
  const int most = fake_quant ? 16 : marker.signed_input ? 61 : 62;
  if (marker.num_bits < fewest || marker.num_bits > most) {
    return Invalid(marker.op, " takes num_bits from ", fewest, " to ", most, ", not ", marker.num_bits);
  }
  return fake_quant ? FakeQuantLevels(marker.num_bits, marker.narrow_range)
                    : QuantizeAndDequantizeLevels(marker.num_bits, marker.signed_input, marker.narrow_range);
}

UniformQuantizationScales NudgedScales(float min, float max, Levels levels) {
  const NudgedRange range = NudgeRange(min, max, levels);
  return {{range.inverse_scale}, {range.scale}};
}

UniformQuantizationScales ZeroCenteredScales(float min, float max, Levels levels) {
  const ZeroCenteredRange range = CenterRangeOnZero(min, max, levels);
  return {{range.multiplier}, {range.step}};
}

absl::StatusOr<UniformQuantizationScales> CheckedScales(const QuantizationMarker& marker, Levels levels,
                                                        float min, float max) {
  constexpr UniformQuantizationScales kScalesOfZeros = {{1}, {1}};
  RUNG_RETURN_IF_ERROR(CheckFiniteRange(min, max));
  if (FlushDenormal(min) == 0 && FlushDenormal(max) == 0) return kScalesOfZeros;
  const bool fake_quant = IsFakeQuant(marker);
  if (fake_quant && min == max) return Invalid("range [", min, ", ", max, "] has no width");
  const auto scales = fake_quant ? NudgedScales(min, max, levels) : ZeroCenteredScales(min, max, levels);
  const float quantize = scales.quantize_scale[0];
  const float dequantize = scales.dequantize_scale[0];
  if (dequantize == 0) return kScalesOfZeros;
  if (IsValidScale(quantize) && IsValidScale(dequantize)) return scales;
  return Invalid("range [", min, ", ", max, "] gives ", marker.op, " the scales ", quantize, " and ",
                 dequantize, ", which must be positive and finite");
}

}  // namespace

bool IsQuantizeAndDequantizeOp(absl::string_view op) {
  const auto& names = kQuantizationOpNames;
  return std::find(names.begin(), names.end(), op) != names.end();
}

absl::StatusOr<UniformQuantizationScales> ScalesFromRange(const QuantizationMarker& marker, float min,
                                                          float max) {
  RUNG_ASSIGN_OR_RETURN(const Levels levels, LevelsOf(marker));
  return CheckedScales(marker, levels, min, max);
}

absl::StatusOr<PerChannelQuantizationScales<>> ScalesFromRanges(const QuantizationMarker& marker,
                                                                std::span<const float> mins,
                                                                std::span<const float> maxes) {
  RUNG_ASSIGN_OR_RETURN(const Levels levels, LevelsOf(marker));
  if (mins.size() != maxes.size()) {
    return Invalid("there are ", mins.size(), " mins but ", maxes.size(), " maxes");
  }
  PerChannelQuantizationScales<> all;
  for (size_t channel = 0; channel < mins.size(); ++channel) {
    const auto scales = CheckedScales(marker, levels, mins[channel], maxes[channel]);
    if (!scales.ok()) return WithContext(absl::StrCat("channel ", channel), scales.status());
    all.quantize_scale.push_back(scales->quantize_scale[0]);
    all.dequantize_scale.push_back(scales->dequantize_scale[0]);
  }
  return all;
}

}  // namespace rung
