#pragma once

#include <rung/tasks/elementwise.h>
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
  // Whether each result takes a word, as in ToFields.
  bool stores_fields;
  // Of the output. Its columns are whole vectors.
  int64_t rows;
  int64_t columns;
  // The output's column for the first of `weights`.
  int64_t first_column;
};

// The launch's tile, made wide enough for whole words of the output and small enough for the group.
Tile FitTile(const Launch& launch, DataType output_type, bool sums_floats);

absl::Status AddProductKernel(const ProductPart& part, const DeviceInfo& device, const Launch& launch,
                              Plan& plan);

}  // namespace rung
