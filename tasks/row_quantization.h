#pragma once

#include <rung/codegen/kernel.h>

namespace rung {

// How UniformQuantizedDotHybrid quantizes a row to int8.
struct RowQuantization {
  F32 scale;
  F32 inverse;
  I32 zero_point;
};

// For up to 8 rows, one in each lane, whose elements lie in [-below, above], both at least 0 and canonical.
// TensorFlow computes these in float64; this gives the same bits with 32-bit integers. An infinite end gives
// a scale of NaN.
RowQuantization QuantizationOfRow(F32 below, F32 above);

}  // namespace rung
