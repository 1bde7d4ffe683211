#pragma once

#include <rung/tasks/elementwise.h>
#include <rung/tasks/formula.h>
#include <rung/tasks/packed_matrix.h>

namespace rung {

// Packed activations times some columns of the weights.
struct ProductPart {
  const PackedMatrix& activations;
  const PackedMatrix& weights;
  const ElementFunction& epilogue;
  const ParameterTable& parameters;
  // For int32 sums, and for float sums. The form of the activations tells which they are.
  bool scales_rows;
  int block_size;
  BufferRef output;
  // Of each result. A row of them is whole words.
  int stored_bits;
  // Of the output.
  int64_t rows;
  int64_t columns;
  // The output's column for the first of `weights`.
  int64_t first_column;
  // What follows the epilogue, if anything; the inputs before its own; and its row for the first here.
  const Expression* fused;
  int own_inputs;
  int64_t first_row;
};

// The launch's tile, made wide enough for whole words of the output and small enough for the group.
Tile FitTile(const Launch& launch, DataType output_type, bool sums_floats);

// For a kernel that streams its operands where they lie: a fitting tile, whose vectors are no longer than a
// row.
Launch FitToColumns(Launch launch, DataType output_type, int64_t columns);

absl::Status AddProductKernel(const ProductPart& part, const DeviceInfo& device, const Launch& launch,
                              Plan& plan);

}  // namespace rung
