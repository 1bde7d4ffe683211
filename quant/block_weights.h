#pragma once

#include <rung/base/data_type.h>
#include <rung/base/shape.h>

#include <cstdint>
#include <span>

namespace rung {

// How many blocks a column of `depth` weights has. A `block_size` of 0 makes the whole column one.
constexpr int64_t BlocksIn(int64_t depth, int64_t block_size) {
  return block_size == 0 ? 1 : CeilDiv(depth, block_size);
}

// Quantizes float weights [K, N] for WeightOnlyDot, each block of each column as
// SymmetricPerChannelQuantization does a channel. `type` is kInt8, or kInt4 for levels from -7 to 7. `scales`
// is [BlocksIn(K, block_size), N], and `quantized` has a byte for each weight. A refused call writes nothing.
absl::Status SymmetricBlockQuantization(std::span<const float> weights, const Shape& shape,
                                        int64_t block_size, DataType type, std::span<float> scales,
                                        std::span<int8_t> quantized);

}  // namespace rung
