#include <rung/quant/block_weights.h>

#include <rung/quant/denormals.h>

#include <algorithm>
#include <vector>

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
  const auto top = static_cast<float>(HighestOf(type));
  const int64_t rows = block_size == 0 ? depth : block_size;
  std::vector<float> inverses(scales.empty() ? 0 : columns);
  for (int64_t block = 0; block * columns < std::ssize(scales); ++block) {
    const auto for_each_weight = [&](auto visit) {
      for (int64_t row = block * rows; row < std::min(depth, (block + 1) * rows); ++row) {
        for (int64_t n = 0; n < columns; ++n) visit(row * columns + n, n);
      }
    };
    const std::span<float> own = scales.subspan(block * columns, columns);
    std::fill(own.begin(), own.end(), 0.0f);
    for_each_weight([&](int64_t i, int64_t n) {
      own[n] = std::isfinite(weights[i]) ? std::max(own[n], std::fabs(weights[i])) : own[n];
    });
    for (int64_t n = 0; n < columns; ++n) {
      const float scale = FlushedQuotient(own[n], top);
      inverses[n] = scale == 0 ? 1 : top / own[n];
      own[n] = scale == 0 ? 1 : scale;
    }
    for_each_weight([&](int64_t i, int64_t n) {
      const float level = std::isnan(weights[i]) ? 0 : FlushDenormal(weights[i]) * inverses[n];
      quantized[i] = static_cast<int8_t>(std::round(std::clamp(level, -top, top)));
    });
  }
  return absl::OkStatus();
}

}  // namespace rung
