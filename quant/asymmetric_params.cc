#include <rung/quant/asymmetric_params.h>

#include <rung/quant/denormals.h>
#include <rung/quant/finite_range.h>

#include <algorithm>
#include <cmath>

namespace rung {

absl::StatusOr<AsymmetricQuantizationParams> GetAsymmetricQuantizationParams(float min, float max,
                                                                             int32_t quant_min,
                                                                             int32_t quant_max) {
  RUNG_RETURN_IF_ERROR(CheckFiniteRange(min, max));
  const auto first = static_cast<float>(quant_min);
  const auto last = static_cast<float>(quant_max);
  if (first >= last) {
    return Invalid("quant_min ", quant_min, " must be below quant_max ", quant_max, ", also in float32");
  }
  const float low = std::min(FlushDenormal(min), 0.0f);
  const float high = std::max(FlushDenormal(max), 0.0f);
  const float scale = FlushedQuotient(high - low, last - first);
  if (scale == 0) return AsymmetricQuantizationParams{low, high, 1, quant_min};
  if (!IsValidScale(scale)) return Invalid("the width of range [", min, ", ", max, "] overflows float32");
  // Clamped in 64 bits, since float32 rounds the greatest int32 up.
  const int64_t zero = std::clamp<int64_t>(std::llround(first - low / scale), quant_min, quant_max);
  return AsymmetricQuantizationParams{low, high, scale, static_cast<int32_t>(zero)};
}

}  // namespace rung
