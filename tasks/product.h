#pragma once

#include <rung/tasks/elementwise.h>
#include <rung/tasks/product_operands.h>
#include <rung/tasks/validation.h>

// The matrix product that operations share.

namespace rung {

// Input 0, [M, K], times weights, [K, N]. The sum runs over k, in int32 or, with block scales, in float32:
//
//   sum[m][n] = bias[n] + the sum of (lhs[m][k] - lhs_zero_point) * (weights[k][n] - zero_point[n])
//   sum[m][n] = the sum of lhs[m][k] * weights[k][n] * block_scales[k / block_size][n]
struct ProductSpec {
  // Of an int8 or uint8 input 0. For an int32 sum a float one is quantized row by row, and gets one for each.
  int32_t lhs_zero_point = 0;
  WeightInputs weights;
  // Takes the sum; or if rows were quantized, the sum as a float times its row's scale. Its parameters are
  // per tensor, or along axis 1.
  ElementFunction epilogue;
};

// Checks the ranks and K, and gives [M, N].
absl::StatusOr<PartialShape> ProductShape(const PartialShape& lhs, const PartialShape& rhs);

// The shapes and types have been checked. Refuses a K for which the sum could overflow; zero points that only
// the device sees are taken to fit int8, and such a bias to be 0. Beyond that the sum wraps.
absl::StatusOr<GPUOperation> Product(const OperationDef& definition, const ProductSpec& spec);

}  // namespace rung
