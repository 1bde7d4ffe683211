#pragma once

#include <rung/tasks/elementwise.h>
#include <rung/tasks/product_operands.h>
#include <rung/tasks/validation.h>

// The integer matrix product that operations share.

namespace rung {

// Input 0, [M, K], times int8 weights, [K, N]:
//
//   sum[m][n] = bias[n] + the sum over k of (lhs[m][k] - lhs_zero_point) * (weights[k][n] - zero_point[n])
struct ProductSpec {
  // Of an int8 or uint8 input 0. A float one is quantized row by row, and gets a zero point for each.
  int32_t lhs_zero_point = 0;
  WeightInputs weights;
  // Takes the sum; or for a float input 0, the sum as a float times its row's scale. Its parameters are per
  // tensor, or along axis 1.
  ElementFunction epilogue;
};

// Checks the ranks and K, and gives [M, N].
absl::StatusOr<PartialShape> ProductShape(const PartialShape& lhs, const PartialShape& rhs);

// The shapes and types have been checked. Refuses a K for which the sum could overflow; zero points that only
// the device sees are taken to fit int8, and such a bias to be 0. Beyond that the sum wraps.
absl::StatusOr<GPUOperation> Product(const OperationDef& definition, ProductSpec spec);

}  // namespace rung
