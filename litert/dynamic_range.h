#pragma once

#include <rung/litert/node.h>

// How LiteRT's hybrid operators quantize a float input to int8 on each run, a stretch at a time.

namespace rung::litert {

// Each has an element for each stretch.
struct DynamicRange {
  const Layer* scale;
  const Layer* inverse;
  // An int32; none if the range is symmetric.
  std::optional<const Layer*> zero_point;
};

absl::StatusOr<DynamicRange> FindDynamicRange(const Node& node, const Source& x, int64_t stretches,
                                              int64_t length, bool is_asymmetric);

// `x` in int8. The range's tensors broadcast to it once they are reshaped to `per_stretch`.
LayerOr Quantized(const Node& node, const Source& x, const DynamicRange& range,
                  const std::vector<int64_t>& per_stretch);

}  // namespace rung::litert
