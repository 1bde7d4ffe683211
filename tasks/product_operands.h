#pragma once

#include <rung/gpu/gpu_operation.h>
#include <rung/tasks/packed_matrix.h>

#include <optional>

// The kernels that pack the two operands of a matrix product.

namespace rung {

// Sixteen words are a cache line, a CPU's widest vector, and four neighbours' loads on a GPU.
inline constexpr int kWeightPanel = 16;

enum ColumnFact { kColumnSum, kColumnZeroPoint, kColumnBias };
// The zero point is that of the packed bytes, and the sum is of the bytes less it.
enum RowFact { kRowSum, kRowZeroPoint, kRowScale };

// Which inputs of a definition describe the weights, [K, N].
struct WeightInputs {
  int weights = 1;
  // For integer sums of int8 weights. Both are int32, with one element or N, and become a column's facts.
  std::optional<int> zero_points;
  std::optional<int> bias;
  // For float sums of int8 or int4 weights: floats, [blocks, N], which become the facts. A block is a
  // multiple of 32 weights, or with a size of 0 the whole column.
  std::optional<int> block_scales;
  int block_size = 0;
};

// The forms of both operands, without lines.
PackedMatrix FormOfWeights(const OperationDef& definition, const WeightInputs& inputs);
PackedMatrix FormOfActivations(const PackedMatrix& weights, bool sums_floats, int panel);

// Fills `packed` with the columns from `first_column`; those past N are zeros. What is constant is packed
// once.
absl::Status PackWeights(const OperationDef& definition, const WeightInputs& inputs,
                         const PackedMatrix& packed, int64_t first_column, const DeviceInfo& device,
                         const Launch& launch, Plan& plan);

struct Activations {
  BufferRef buffer;
  // int8 and uint8 have `zero_point`. For integer sums, floats are quantized row by row.
  DataType type;
  int32_t zero_point;
  int64_t rows;
  int64_t depth;
};

// Lines of `packed` past the last row repeat it.
absl::Status PackActivations(const Activations& source, const PackedMatrix& packed, const DeviceInfo& device,
                             const Launch& launch, Plan& plan);

}  // namespace rung
