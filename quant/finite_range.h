#pragma once

#include <rung/base/status.h>
#include <rung/quant/denormals.h>

#include <cmath>

namespace rung {

// Refuses a range from which no scale can be derived: one with swapped ends or an end that is not finite.
inline absl::Status CheckFiniteRange(float min, float max) {
  if (!std::isfinite(min) || !std::isfinite(max)) {
    return Invalid("range [", min, ", ", max, "] is not finite");
  }
  if (FlushDenormal(min) > FlushDenormal(max)) {
    return Invalid("range [", min, ", ", max, "] has its min above its max");
  }
  return absl::OkStatus();
}

}  // namespace rung
