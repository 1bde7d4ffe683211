#pragma once

#include <rung/gpu/gpu_operation.h>
#include <rung/tasks/validation.h>

#include <optional>

namespace rung {

struct WeightOnlyDotAttributes {
  // Checked against rhs, if given.
  std::optional<DataType> Trhs;
  // How many weights of a column share a scale: a multiple of 32, or 0 for all.
  int block_size = 0;
};

// Floats times quantized weights, summed in float32. Inputs: lhs (float32 or float16, [M, K]), rhs (int8 or
// int4, [K, N]) and rhs_scales ([N], or with blocks [ceil(K / block_size), N]). The output has the type of
// lhs.
//
// This is not exact: devices and launches sum in different orders. One launch on one device repeats its bits.
absl::StatusOr<GPUOperation> CreateWeightOnlyDot(const OperationDef& definition,
                                                 const WeightOnlyDotAttributes& attr);
absl::StatusOr<PartialShape> WeightOnlyDotShape(const Shapes& inputs, const WeightOnlyDotAttributes& attr);
// Sums in float64.
absl::StatusOr<HostTensor> WeightOnlyDotReference(const std::vector<HostTensor>& inputs,
                                                  const WeightOnlyDotAttributes& attr);
// How far each result may be from the reference's, as float32. It is infinite where a sum may overflow.
absl::StatusOr<HostTensor> WeightOnlyDotErrorBound(const std::vector<HostTensor>& inputs,
                                                   const WeightOnlyDotAttributes& attr);

}  // namespace rung
