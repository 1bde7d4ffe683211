// Operators that reduce axes, or normalize along the last.

#include <rung/litert/byte_tables.h>
#include <rung/litert/layers.h>
#include <rung/tasks/normalize.h>

#include <algorithm>
#include <bit>
#include <cfloat>
#include <cmath>

namespace rung::litert {
namespace {

using enum ElementType;
using Code = BuiltinCode;

// So many differences of bytes, or their squares, fit an int32.
constexpr int64_t kMostBytes = INT32_MAX / 255;
constexpr int64_t kMostSquares = kMostBytes / 255;

// The input with the axes of input 1 side by side, and the shape that reducing them leaves.
struct Reduction {
  Source input;
  AxisSplit split;
  std::vector<int64_t> dims;
};

absl::StatusOr<Reduction> ReductionOf(const Node& node, bool keep_dims) {
  const Shape& shape = node.input(0).shape;
  RUNG_ASSIGN_OR_RETURN(const std::vector<int64_t> axes, node.Integers(1));
  std::vector<bool> is_reduced(shape.rank());
  int last = -1;
  for (const int64_t given : axes) {
    RUNG_ASSIGN_OR_RETURN(const int axis, ResolveAxis(given, shape.rank()));
    is_reduced[axis] = true;
    last = std::max(last, axis);
  }
  Reduction reduction = {node.Read(0)};
  std::vector<int64_t> order;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    order.push_back(axis);
    (is_reduced[axis] ? reduction.split.channels
     : axis < last    ? reduction.split.outer
                      : reduction.split.inner) *= shape[axis];
    if (keep_dims || !is_reduced[axis]) reduction.dims.push_back(is_reduced[axis] ? 1 : shape[axis]);
  }
  std::stable_partition(order.begin(), order.begin() + (last + 1),
                        [&](int64_t axis) { return !is_reduced[axis]; });
  if (!std::ranges::is_sorted(order)) reduction.input = node.builder().Transpose(reduction.input, order);
  return reduction;
}

LayerOr RescaledSum(const Node& node, const Source& sum, int64_t count) {
  RUNG_ASSIGN_OR_RETURN(const Affine input, AffineOf(node.input(0)));
  RUNG_ASSIGN_OR_RETURN(const Affine output, AffineOf(node.output()));
  RUNG_ASSIGN_OR_RETURN(FixedPointMultiplier multiplier,
                        MultiplierOf(static_cast<double>(input.scale) / output.scale));
  if (count < 1 || count > kMostBytes) return OverLimit("a sum of ", count, " values");
  if (node.code() == Code::kMean) {
    const int shift = std::min(static_cast<int>(std::bit_width(static_cast<uint64_t>(count))) - 1,
                               31 + multiplier.exponent);
    multiplier = {static_cast<int32_t>((int64_t{multiplier.mantissa} << shift) / count),
                  multiplier.exponent - shift};
  }
  const auto offset = static_cast<int32_t>(input.zero_point * count);
  return node.builder().Apply("RescaleSum",
                              RescaleSum(offset, multiplier, output.zero_point, node.output_type()), {sum});
}

absl::Status LowerSum(const Node& node) {
  const bool is_mean = node.code() == Code::kMean;
  if (!is_mean && node.input(0).type == kInt8)
    return Invalid("LiteRT's reference kernel sums int8 as if it were uint8");
  RUNG_RETURN_IF_ERROR(is_mean ? CheckOneTypeOf(node, {kFloat32, kInt8, kUint8})
                               : CheckOneTypeOf(node, {kFloat32, kInt32, kInt8, kUint8}));
  RUNG_ASSIGN_OR_RETURN(const Reduction reduction, ReductionOf(node, node.options().keep_dims));
  LayerOr result = Reduced(node, reduction.input, reduction.split, ReduceKind::kSum);
  if (IsByte(node.output().type)) {
    result = RescaledSum(node, result, reduction.split.channels);
  } else if (is_mean) {
    result = node.builder().Div(result, reduction.split.channels);
  }
  return node.SetResult(node.builder().Reshape(result, reduction.dims));
}

absl::Status LowerExtreme(const Node& node) {
  RUNG_RETURN_IF_ERROR(CheckOneTypeOf(node, {kFloat32, kInt32, kInt8, kUint8}));
  RUNG_ASSIGN_OR_RETURN(const Reduction reduction, ReductionOf(node, node.options().keep_dims));
  const bool is_max = node.code() == Code::kReduceMax;
  LayerOr result =
      Reduced(node, reduction.input, reduction.split, is_max ? ReduceKind::kMax : ReduceKind::kMin);
  // LiteRT starts from the last finite float, unless it reduces every axis.
  if (node.output().type == kFloat32 && node.output().shape.elements() > 1)
    result = is_max ? Clamped(node, result, -FLT_MAX, INFINITY) : Clamped(node, result, -INFINITY, FLT_MAX);
  return node.SetResult(node.builder().Reshape(result, reduction.dims));
}

absl::Status LowerArgExtreme(const Node& node) {
  RUNG_RETURN_IF_ERROR(CheckType("the input", node.input(0), {kFloat32, kInt32, kInt8, kUint8}));
  RUNG_RETURN_IF_ERROR(CheckType("the output", node.output(), {kInt32, kInt64}));
  if (node.input(1).shape.elements() != 1) return Invalid("it takes one axis");
  RUNG_ASSIGN_OR_RETURN(const Reduction reduction, ReductionOf(node, false));
  const NetworkBuilder& b = node.builder();
  const AxisSplit& split = reduction.split;
  const bool is_max = node.code() == Code::kArgMax;
  Source ranks = reduction.input;
  ReduceKind kind = is_max ? ReduceKind::kKeyOfMax : ReduceKind::kKeyOfMin;
  if (!IsByte(node.input(0).type)) {
    // A key has no room for a wide value, so first the elements that equal the extreme are marked.
    const LayerOr extreme = Reduced(node, ranks, split, is_max ? ReduceKind::kMax : ReduceKind::kMin);
    ranks = b.Equal(b.Reshape(ranks, {split.outer, split.channels, split.inner}), extreme);
    kind = ReduceKind::kKeyOfMax;
  }
  const LayerOr keys = b.Reshape(Reduced(node, ranks, split, kind), reduction.dims);
  return node.SetResult(b.Apply("IndexOfKey", IndexOfKey(node.output().type == kInt64), {keys}));
}

absl::Status LowerSoftmax(const Node& node) {
  RUNG_RETURN_IF_ERROR(CheckOneTypeOf(node, {kFloat32, kInt8, kUint8}));
  const float beta = node.options().beta;
  if (node.output().type == kFloat32) {
    RUNG_RETURN_IF_ERROR(node.RequireInexact());
    return node.SetResult(node.builder().Apply("Softmax", Softmax(beta), {node.Read(0)}));
  }
  RUNG_ASSIGN_OR_RETURN(const Affine input, AffineOf(node.input(0)));
  RUNG_ASSIGN_OR_RETURN(const Exponentials exponentials, SoftmaxExponentials(beta, input.scale));
  return node.SetResult(
      node.builder().Apply("QuantizedSoftmax", QuantizedSoftmax(exponentials), {node.Read(0)}));
}

absl::Status LowerL2Normalization(const Node& node) {
  RUNG_RETURN_IF_ERROR(CheckOneTypeOf(node, {kFloat32, kInt8, kUint8}));
  RUNG_RETURN_IF_ERROR(CheckRank("the input", node.input(0), 1, Shape::kMaxRank));
  if (node.options().activation != Activation::kNone) return Invalid("it takes no fused activation");
  const NetworkBuilder& b = node.builder();
  const Shape& shape = node.input(0).shape;
  const AxisSplit split = shape.SplitAt(shape.rank() - 1);
  std::vector<int64_t> one_per_row = DimsOf(shape);
  one_per_row.back() = 1;
  const auto sum_of_squares = [&](const Source& values) {
    return b.Reshape(Reduced(node, b.Mul(values, values), split, ReduceKind::kSum), one_per_row);
  };
  const Source x = node.Read(0);
  if (node.output().type == kFloat32)
    return node.SetResult(b.Div(x, b.Max(b.Sqrt(sum_of_squares(x)), double{1e-6f})));

  RUNG_ASSIGN_OR_RETURN(const Affine input, AffineOf(node.input(0)));
  if (split.channels > kMostSquares) return OverLimit("a row is longer than ", kMostSquares);
  const LayerOr sums = sum_of_squares(b.Sub(b.Cast(x, DataType::kInt32), input.zero_point));
  const auto root = [&](RootPart part) { return b.Apply("InverseRoot", InverseRootOf(part), {sums}); };
  return node.SetResult(b.Apply("Normalize", Normalize(input.zero_point),
                                {x, root(RootPart::kMantissa), root(RootPart::kExponent)}));
}

constexpr Rule kRules[] = {
    {Code::kMean, LowerSum, 2},          {Code::kSum, LowerSum, 2},
    {Code::kReduceMax, LowerExtreme, 2}, {Code::kReduceMin, LowerExtreme, 2},
    {Code::kArgMax, LowerArgExtreme, 2}, {Code::kArgMin, LowerArgExtreme, 2},
    {Code::kSoftmax, LowerSoftmax},      {Code::kL2Normalization, LowerL2Normalization},
};

}  // namespace

std::span<const Rule> ReductionRules() { return kRules; }

}  // namespace rung::litert
