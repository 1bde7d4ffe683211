#pragma once

#include <rung/base/status.h>

#include <cstdint>

namespace rung {

// Level q stands for (q - zero_point) * scale.
struct AsymmetricQuantizationParams {
  // The range, widened to include zero. Its ends are not nudged onto levels.
  float min = 0;
  float max = 0;
  float scale = 1;
  int32_t zero_point = 0;
};

// Spreads the levels from `quant_min` to `quant_max` over [min, max], as TensorFlow Lite does. A range of
// zeros, or one so narrow that its scale is denormal, gets scale 1 and the zero point `quant_min`.
// Refuses ends that are swapped or not finite, a width that overflows, and fewer than two levels.
absl::StatusOr<AsymmetricQuantizationParams> GetAsymmetricQuantizationParams(float min, float max,
                                                                             int32_t quant_min,
                                                                             int32_t quant_max);

}  // namespace rung
