#include <rung/quant/block_weights.h>

#include <rung/quant/tile_quantizer.h>

#include <algorithm>

namespace rung {

absl::Status SymmetricBlockQuantization(std::span<const float> weights, const Shape& shape,
                                        int64_t block_size, DataType type, std::span<float> scales,
                                        std::span<int8_t> quantized) {
  if (shape.rank() != 2)
    return Invalid("the weights have shape ", shape.ToString(), "; they must have rank 2");
  if (block_size < 0 || block_size > Shape::kMaxElements) return Invalid("block_size is ", block_size);
  if (type != DataType::kInt8 && type != DataType::kInt4)
    return Invalid("the type is ", NameOf(type), "; it must be int8 or int4");
  const int64_t depth = shape[0];
  const int64_t columns = shape[1];
  const int64_t blocks = BlocksIn(depth, block_size);
  if (std::ssize(weights) != shape.elements() || quantized.size() != weights.size() ||
      std::ssize(scales) != blocks * columns) {
    return Invalid("shape ", shape.ToString(), " needs ", shape.elements(), " weights and results and ",
                   blocks * columns, " scales; got ", weights.size(), ", ", quantized.size(), " and ",
                   scales.size());
  }
  const int64_t rows = block_size == 0 ? depth : block_size;
  for (int64_t block = 0; block * columns < std::ssize(scales); ++block) {
    const int64_t start = block * rows * columns;
    QuantizeChannels({std::min(rows, depth - block * rows), columns, 1}, static_cast<float>(HighestOf(type)),
                     weights.data() + start, scales.data() + block * columns, quantized.data() + start);
  }
  return absl::OkStatus();
}

}  // namespace rung
