#include <rung/litert/dynamic_range.h>

#include <rung/litert/layers.h>
#include <rung/tasks/quantize_by_factor.h>
#include <rung/tasks/range_zero_point.h>

#include <cfloat>

namespace rung::litert {
namespace {

LayerOr Rounded(const Node& node, const Source& x, DataType type, int32_t lowest, int32_t highest) {
  return node.builder().Apply(
      "Round", QuantizeByFactor({1, type, lowest, highest, RoundMode::kHalfAwayFromZero}), {x});
}

}  // namespace

// A stretch of zeros gets a scale of 0, and so results of 0, whatever its levels are.
absl::StatusOr<DynamicRange> FindDynamicRange(const Node& node, const Source& x, int64_t stretches,
                                              int64_t length, bool is_asymmetric) {
  const NetworkBuilder& b = node.builder();
  const AxisSplit split = {stretches, length, 1};
  DynamicRange range = {};
  if (!is_asymmetric) {
    const LayerOr size = Reduced(node, b.Abs(x), split, ReduceKind::kMax);
    RUNG_ASSIGN_OR_RETURN(range.scale, b.Div(size, 127));
    RUNG_ASSIGN_OR_RETURN(range.inverse, b.Div(127, size));
    return range;
  }
  const LayerOr low = Clamped(node, Reduced(node, x, split, ReduceKind::kMin), -FLT_MAX, 0);
  const LayerOr high = Clamped(node, Reduced(node, x, split, ReduceKind::kMax), 0, FLT_MAX);
  RUNG_ASSIGN_OR_RETURN(range.scale, b.Div(b.Sub(high, low), 255));
  RUNG_ASSIGN_OR_RETURN(range.inverse, b.Div(1, range.scale));
  RUNG_ASSIGN_OR_RETURN(range.zero_point, b.Apply("ZeroPoint", RangeZeroPoint(), {low, high}));
  return range;
}

LayerOr Quantized(const Node& node, const Source& x, const DynamicRange& range,
                  const std::vector<int64_t>& per_stretch) {
  const NetworkBuilder& b = node.builder();
  const LayerOr scaled = b.Mul(x, b.Reshape(range.inverse, per_stretch));
  if (!range.zero_point) return Rounded(node, scaled, DataType::kInt8, -127, 127);
  const LayerOr levels = Rounded(node, scaled, DataType::kInt32, -256, 256);
  return b.Cast(Clamped(node, b.Add(levels, b.Reshape(*range.zero_point, per_stretch)), -128, 127),
                DataType::kInt8);
}

}  // namespace rung::litert
