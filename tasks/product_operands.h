#pragma once

#include <rung/gpu/gpu_operation.h>
#include <rung/tasks/packed_matrix.h>

#include <optional>

// The kernels that pack the two operands of the integer product.

namespace rung {

// Sixteen words are a cache line, a CPU's widest vector, and four neighbours' loads on a GPU.
inline constexpr int kWeightPanel = 16;

enum ColumnFact { kColumnSum, kColumnZeroPoint, kColumnBias };
// The zero point is that of the packed bytes, and the sum is of the bytes less it.
enum RowFact { kRowSum, kRowZeroPoint, kRowScale };

// Which inputs of a definition describe the weights, int8 [K, N]. Zero points and bias are int32, with one
// element or N.
struct WeightInputs {
  int weights = 1;
  int zero_points = 0;
  std::optional<int> bias;
};

// Packs `columns` columns from `first_column`; those past N are zeros. What is constant is packed once.
absl::StatusOr<PackedMatrix> PackWeights(const OperationDef& definition, const WeightInputs& inputs,
                                         int64_t first_column, int64_t columns, const DeviceInfo& device,
                                         const Launch& launch, Plan& plan);

struct Activations {
  BufferRef buffer;
  // int8 and uint8 have `zero_point`. Floats are quantized row by row.
  DataType type;
  int32_t zero_point;
  int64_t rows;
  int64_t depth;
};

// Lines of `packed` past the last row repeat it.
absl::Status PackActivations(const Activations& source, const PackedMatrix& packed, const DeviceInfo& device,
                             const Launch& launch, Plan& plan);

}  // namespace rung
