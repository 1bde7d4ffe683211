#include <rung/litert/layers.h>

#include <rung/tasks/float_functions.h>

#include <algorithm>
#include <bit>
#include <cfloat>
#include <cmath>

namespace rung::litert {
namespace {

// A longer reduction is cut into chunks, so that a GPU has invocations enough.
constexpr int64_t kLongestStage = 512;

}  // namespace

absl::Status CheckOneTypeOf(const Node& node, std::initializer_list<ElementType> types, int inputs) {
  RUNG_RETURN_IF_ERROR(CheckType("the input", node.input(0), types));
  for (int i = 1; i < inputs; ++i)
    RUNG_RETURN_IF_ERROR(CheckType("another input", node.input(i), {node.input(0).type}));
  return CheckType("the output", node.output(), {node.input(0).type});
}

absl::Status CheckMovable(const Node& node, int input) {
  using enum ElementType;
  RUNG_RETURN_IF_ERROR(CheckType("the input", node.input(input), {kFloat32, kInt32, kInt16, kInt8, kUint8}));
  for (int i = 0; i < node.output_count(); ++i)
    RUNG_RETURN_IF_ERROR(CheckType("the output", node.output(i), {node.input(input).type}));
  return absl::OkStatus();
}

absl::StatusOr<std::vector<int64_t>> NumberPerAxis(const Node& node, int input) {
  RUNG_ASSIGN_OR_RETURN(std::vector<int64_t> numbers, node.Integers(input));
  if (std::ssize(numbers) == node.input(0).shape.rank()) return numbers;
  return Invalid("input ", input, " has ", numbers.size(), " numbers for the shape ",
                 node.input(0).shape.ToString());
}

absl::StatusOr<FixedPointMultiplier> MultiplierOf(double ratio) {
  if (!(ratio >= 0 && ratio < 0x1p29)) return Invalid("the scales give the multiplier ", ratio);
  return ratio == 0 ? FixedPointMultiplier() : QuantizeMultiplier(ratio);
}

LayerOr SliceAlong(const Node& node, const Source& x, int axis, int64_t start, int64_t size, int64_t stride) {
  RUNG_ASSIGN_OR_RETURN(const rung::Tensor* whole, node.builder().TensorOf(x));
  std::vector<int64_t> sizes = whole->shape.dims();
  std::vector<int64_t> starts(sizes.size(), 0);
  std::vector<int64_t> strides(sizes.size(), 1);
  starts[axis] = start;
  sizes[axis] = size;
  strides[axis] = stride;
  return node.builder().Slice(whole, starts, sizes, strides);
}

LayerOr Clamped(const Node& node, const Source& x, double low, double high) {
  return node.builder().Apply("Clamp", ClampTo(low, high), {x});
}

LayerOr Activated(const Node& node, const Source& x) {
  RUNG_ASSIGN_OR_RETURN(const Bounds<float> bounds, FloatBounds(node.options().activation));
  return Clamped(node, x, std::max(bounds.low, -FLT_MAX), std::min(bounds.high, FLT_MAX));
}

LayerOr LeakyRectified(const Node& node, const Source& x, const Source& alpha) {
  const NetworkBuilder& b = node.builder();
  const LayerOr above = Clamped(node, x, 0, INFINITY);
  return b.Add(above, b.Mul(Clamped(node, x, -INFINITY, 0), alpha));
}

Source LowWords(const Node& node, int input) {
  const Tensor& tensor = node.input(input);
  if (tensor.type != ElementType::kInt64) return node.Read(input);
  const NetworkBuilder& b = node.builder();
  const LayerOr low = b.Slice(b.Reshape(node.Read(input), {-1}), {0}, {tensor.shape.elements()}, {2});
  return b.Reshape(low, DimsOf(tensor.shape));
}

Source LookedUp(const Node& node, const Source& x, DataType from, const ByteTable& table) {
  bool is_identity = from == node.output_type();
  for (int i = 0; i < 256; ++i) is_identity &= table[i] == LowestOf(from) + i;
  return is_identity ? x : node.builder().Apply("LookUp", LookUp(table, node.output_type()), {x});
}

LayerOr Reduced(const Node& node, const Source& x, AxisSplit split, ReduceKind kind) {
  const NetworkBuilder& builder = node.builder();
  RUNG_ASSIGN_OR_RETURN(const Layer* layer, builder.Reshape(x, {split.outer, split.channels, split.inner}));
  if (kind == ReduceKind::kSum && IsFloat(layer->output.type) && !node.allows_inexact()) {
    if (split.channels > kMaxLoopLength) return node.RequireInexact();
    return builder.Apply("Reduce", Reduce({.chunk = kMaxLoopLength, .in_order = true}), {layer});
  }
  ReduceAttributes attr = {.kind = kind};
  int64_t length = split.channels;
  do {
    const auto root = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(std::sqrt(length))));
    attr.chunk = length <= kLongestStage ? kLongestStage : std::min(root, kLongestStage);
    RUNG_ASSIGN_OR_RETURN(layer, builder.Apply("Reduce", Reduce(attr), {layer}));
    length = CeilDiv(length, attr.chunk);
    if (kind == ReduceKind::kKeyOfMax || kind == ReduceKind::kKeyOfMin) attr.kind = ReduceKind::kMax;
  } while (length > 1);
  return layer;
}

}  // namespace rung::litert
