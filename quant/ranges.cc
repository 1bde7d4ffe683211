#include <rung/quant/ranges.h>

#include <rung/quant/denormals.h>

#include <cstdint>

namespace rung {

Levels QuantizeAndDequantizeLevels(int num_bits, bool is_signed, bool narrow_range) {
  const int64_t count = int64_t{1} << num_bits;
  if (!is_signed) return {0.0f, static_cast<float>(count - 1)};
  const int64_t half = count / 2;
  return {static_cast<float>(-half + (narrow_range ? 1 : 0)), static_cast<float>(half - 1)};
}

Levels FakeQuantLevels(int num_bits, bool narrow_range) {
  return {narrow_range ? 1.0f : 0.0f, static_cast<float>((1 << num_bits) - 1)};
}

NudgedRange NudgeRange(float min, float max, Levels levels) {
  min = FlushDenormal(min);
  max = FlushDenormal(max);
  if (min == 0 && max == 0) return {.scale = 1, .inverse_scale = 1};
  const auto [first, last] = levels;
  const float width = FlushDenormal(max - min);
  const float scale = FlushedQuotient(width, last - first);
  const float inverse_scale = FlushedQuotient(last - first, width);
  const float ideal_zero = first - FlushedQuotient(min, scale);
  const float zero = ideal_zero < first ? first : ideal_zero > last ? last : std::round(ideal_zero);
  const float nudged_min = (first - zero) * scale;
  return {.min = nudged_min,
          .max = (last - zero) * scale,
          .scale = scale,
          .inverse_scale = inverse_scale,
          .zero_level = std::floor(-nudged_min * inverse_scale + 0.5f)};
}

ZeroCenteredRange CenterRangeOnZero(float min, float max, Levels levels) {
  min = FlushDenormal(min);
  max = FlushDenormal(max);
  const auto [first, last] = levels;
  const float from_min = first * min > 0 ? FlushedQuotient(first, min) : FLT_MAX;
  const float from_max = last * max > 0 ? FlushedQuotient(last, max) : FLT_MAX;
  if (from_min < from_max) {
    const float step = FlushedQuotient(min, first);
    return {.min = min, .max = last * step, .multiplier = from_min, .step = step};
  }
  const float step = FlushedQuotient(max, last);
  return {.min = first * step, .max = max, .multiplier = from_max, .step = step};
}

}  // namespace rung
