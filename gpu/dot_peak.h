#pragma once

#include <rung/gpu/runtime.h>

namespace rung {

struct DotPeak {
  std::unique_ptr<Recording> recording;
  // Multiplications and additions in one run.
  double operations = 0;
};

// The ceiling for arithmetic: independent chains of 8-bit dot products, or of float multiply-adds, on values
// in registers.
absl::StatusOr<DotPeak> RecordDotPeak(Runtime& runtime, bool of_floats = false);

}  // namespace rung
