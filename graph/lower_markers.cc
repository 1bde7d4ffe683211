#include <rung/graph/passes.h>
#include <rung/quant/markers.h>
#include <rung/quant/ranges.h>
#include <rung/tasks/quantize_by_factor.h>
#include <rung/tasks/rounding.h>

namespace rung {
namespace {

struct MarkedRange {
  QuantizationMarker marker;
  float min = -6;
  float max = 6;
};

// Nothing if the marker has no one range that the host knows.
absl::StatusOr<std::optional<MarkedRange>> RangeOf(const Node& node, const Graph& graph) {
  MarkedRange range = {{node.kind}};
  bool range_given = node.kind != "QuantizeAndDequantizeV2";
  int32_t axis = -1;
  RoundMode ignored_mode{};
  RUNG_RETURN_IF_ERROR(ParseAttributes(node.attributes, {{"min", &range.min},
                                                         {"max", &range.max},
                                                         {"num_bits", &range.marker.num_bits},
                                                         {"signed_input", &range.marker.signed_input},
                                                         {"narrow_range", &range.marker.narrow_range},
                                                         {"range_given", &range_given},
                                                         {"axis", &axis},
                                                         {"round_mode", &ignored_mode}}));
  if (!range_given || axis != -1) return std::nullopt;
  for (size_t i = 1; i < node.inputs.size(); ++i) {
    const std::optional<HostTensor>& value = graph.nodes[node.inputs[i]].constant;
    if (!value) return std::nullopt;
    if (i == 3) range.marker.num_bits = value->GetInt(0);
    if (i < 3) (i == 1 ? range.min : range.max) = value->GetFloat(0);
  }
  return range.marker.num_bits <= 16 ? std::optional(range) : std::nullopt;
}

// The marker's levels, counted from the one that stands for zero. A range too narrow for a step has no other.
Levels LevelsAboutZero(const MarkedRange& range) {
  const QuantizationMarker& marker = range.marker;
  if (!marker.op.starts_with("FakeQuant")) {
    const Levels levels =
        QuantizeAndDequantizeLevels(marker.num_bits, marker.signed_input, marker.narrow_range);
    return CenterRangeOnZero(range.min, range.max, levels).step > 0 ? levels : Levels();
  }
  const Levels levels = FakeQuantLevels(marker.num_bits, marker.narrow_range);
  const NudgedRange nudged = NudgeRange(range.min, range.max, levels);
  if (!(nudged.min < nudged.max)) return {};
  return {-nudged.zero_level, levels.last - levels.first - nudged.zero_level};
}

absl::Status Lower(Node& node, Graph& graph) {
  RUNG_ASSIGN_OR_RETURN(const std::optional<MarkedRange> range, RangeOf(node, graph));
  if (!range) return absl::OkStatus();
  RUNG_ASSIGN_OR_RETURN(const UniformQuantizationScales scales,
                        ScalesFromRange(range->marker, range->min, range->max));
  const Levels levels = LevelsAboutZero(*range);
  const auto holds = [&](DataType type) {
    return levels.first >= LowestOf(type) && levels.last <= HighestOf(type);
  };
  const DataType type = holds(DataType::kInt8)    ? DataType::kInt8
                        : holds(DataType::kInt16) ? DataType::kInt16
                                                  : DataType::kInt32;
  const QuantizeByFactorAttributes attr = {scales.quantize_scale[0], type, static_cast<int32_t>(levels.first),
                                           static_cast<int32_t>(levels.last)};
  const int quantized =
      graph.Add({node.name, "Quantize", {type, node.def.shape}, {node.inputs[0]}, QuantizeByFactor(attr)});
  node = {node.name,
          "Dequantize",
          node.def,
          {quantized},
          DequantizeByFactor(scales.dequantize_scale[0], node.def.type)};
  return absl::OkStatus();
}

}  // namespace

absl::Status LowerMarkers(Graph& graph) {
  return Rebuild(graph, [](int, Node& node, Graph& result) -> absl::StatusOr<bool> {
    if (node.operation && IsQuantizeAndDequantizeOp(node.kind))
      RUNG_RETURN_IF_ERROR(WithContext(DescribeLayer(node.name, node.kind), Lower(node, result)));
    return true;
  });
}

}  // namespace rung
