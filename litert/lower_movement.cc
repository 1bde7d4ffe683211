// Operators that rearrange, join, repeat or pad their inputs.

#include <rung/litert/byte_tables.h>
#include <rung/litert/layers.h>

namespace rung::litert {
namespace {

using enum ElementType;
using Code = BuiltinCode;
using Numbers = std::vector<int64_t>;

// RESHAPE, SQUEEZE and EXPAND_DIMS, whose settings only repeat what the output says.
absl::Status LowerReshape(const Node& node) {
  if (node.has_input(1) && !node.input(1).constant) return Invalid("input 1 is not a constant");
  RUNG_RETURN_IF_ERROR(CheckOneTypeOf(node, {kFloat32, kFloat16, kInt64, kInt32, kInt16, kInt8, kUint8}));
  return node.SetResult(node.builder().Reshape(node.Read(0), DimsOf(DefOf(node.output())->shape)));
}

absl::Status LowerTranspose(const Node& node) {
  RUNG_RETURN_IF_ERROR(CheckMovable(node));
  RUNG_ASSIGN_OR_RETURN(Numbers order, NumberPerAxis(node, 1));
  for (int64_t& axis : order) {
    RUNG_ASSIGN_OR_RETURN(axis, ResolveAxis(axis, node.input(0).shape.rank()));
  }
  return node.SetResult(node.builder().Transpose(node.Read(0), order));
}

absl::Status LowerConcatenation(const Node& node) {
  RUNG_RETURN_IF_ERROR(CheckMovable(node));
  if (node.options().activation != Activation::kNone) return Invalid("it takes no fused activation");
  const Quantization& wanted = node.output().quantization;
  std::vector<Source> parts;
  for (int i = 0; i < node.input_count(); ++i) {
    RUNG_RETURN_IF_ERROR(CheckType("another input", node.input(i), {node.output().type}));
    parts.push_back(node.Read(i));
    const Quantization& own = node.input(i).quantization;
    if (!IsByte(node.output().type) || (own.scales == wanted.scales && own.zero_points == wanted.zero_points))
      continue;
    if (node.output().type == kInt8) return Invalid("int8 inputs must be quantized as the output is");
    RUNG_ASSIGN_OR_RETURN(const Affine from, AffineOf(node.input(i)));
    RUNG_ASSIGN_OR_RETURN(const Affine to, AffineOf(node.output()));
    parts.back() = LookedUp(node, parts.back(), DataType::kUint8, ConcatenationTable(from, to));
  }
  return node.SetResult(node.builder().Concat(parts, node.options().axis));
}

absl::Status LowerPack(const Node& node) {
  RUNG_RETURN_IF_ERROR(CheckMovable(node));
  const Shape& shape = node.input(0).shape;
  RUNG_ASSIGN_OR_RETURN(const int axis, ResolveAxis(node.options().axis, shape.rank() + 1));
  Numbers dims = DimsOf(shape);
  dims.insert(dims.begin() + axis, 1);
  std::vector<Source> parts;
  for (int i = 0; i < node.input_count(); ++i) {
    if (node.input(i).shape != shape) return Invalid("the inputs differ in shape");
    parts.emplace_back(node.builder().Reshape(node.Read(i), dims));
  }
  return node.SetResult(node.builder().Concat(parts, axis));
}

absl::Status LowerTile(const Node& node) {
  RUNG_RETURN_IF_ERROR(CheckMovable(node));
  RUNG_ASSIGN_OR_RETURN(const Numbers copies, NumberPerAxis(node, 1));
  const NetworkBuilder& b = node.builder();
  const Shape& shape = node.input(0).shape;
  Numbers dims = DimsOf(shape);
  Source x = node.Read(0);
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    if (copies[axis] < 1) return Invalid("there are ", copies[axis], " copies along axis ", axis);
    if (copies[axis] == 1) continue;
    const int64_t outer = shape.SplitAt(axis).outer;
    RUNG_ASSIGN_OR_RETURN(const Layer* blocks, b.Reshape(x, {outer, 1, -1}));
    x = b.BroadcastTo(blocks, {outer, copies[axis], blocks->output.shape.dims()[2]});
    dims[axis] *= copies[axis];
  }
  return node.SetResult(b.Reshape(x, dims));
}

struct Margins {
  Numbers before;
  Numbers after;
};

absl::StatusOr<Margins> MarginsOf(const Node& node) {
  RUNG_RETURN_IF_ERROR(CheckMovable(node));
  RUNG_ASSIGN_OR_RETURN(const Numbers pairs, node.Integers(1));
  if (std::ssize(pairs) != int64_t{2} * node.input(0).shape.rank())
    return Invalid("it takes two margins for each axis");
  Margins margins;
  for (size_t i = 0; i < pairs.size(); ++i) {
    if (pairs[i] < 0) return Invalid("a margin is ", pairs[i]);
    (i % 2 == 0 ? margins.before : margins.after).push_back(pairs[i]);
  }
  return margins;
}

absl::Status LowerPad(const Node& node) {
  RUNG_ASSIGN_OR_RETURN(const Margins margins, MarginsOf(node));
  const NetworkBuilder& b = node.builder();
  Source value = 0;
  if (node.has_input(2)) {
    value = b.Reshape(node.Read(2), Numbers());
  } else if (IsByte(node.output().type) && !node.output().quantization.scales.empty()) {
    RUNG_ASSIGN_OR_RETURN(const Affine output, AffineOf(node.output()));
    value = output.zero_point;
  }
  return node.SetResult(b.Pad(node.Read(0), margins.before, margins.after, value));
}

absl::Status LowerMirrorPad(const Node& node) {
  RUNG_ASSIGN_OR_RETURN(const Margins margins, MarginsOf(node));
  if (node.options().mirror_mode == MirrorMode::kOther)
    return Invalid("the mode is neither REFLECT nor SYMMETRIC");
  const int64_t skipped = node.options().mirror_mode == MirrorMode::kReflect ? 1 : 0;
  const Shape& shape = node.input(0).shape;
  Source x = node.Read(0);
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    const int64_t before = margins.before[axis];
    const int64_t after = margins.after[axis];
    if (before + after == 0) continue;
    if (std::max(before, after) > shape[axis] - skipped) return Invalid("a margin is wider than axis ", axis);
    std::vector<Source> parts;
    if (before > 0) parts.emplace_back(SliceAlong(node, x, axis, before - 1 + skipped, before, -1));
    parts.push_back(x);
    if (after > 0) parts.emplace_back(SliceAlong(node, x, axis, shape[axis] - 1 - skipped, after, -1));
    x = node.builder().Concat(parts, axis);
  }
  return node.SetResult(x);
}

constexpr Rule kRules[] = {
    {Code::kReshape, LowerReshape, 1, 1},
    {Code::kSqueeze, LowerReshape},
    {Code::kExpandDims, LowerReshape, 2},
    {Code::kTranspose, LowerTranspose, 2},
    {Code::kConcatenation, LowerConcatenation, Rule::kAny},
    {Code::kPack, LowerPack, Rule::kAny},
    {Code::kTile, LowerTile, 2},
    {Code::kPad, LowerPad, 2, 1},
    {Code::kPadV2, LowerPad, 2, 1},
    {Code::kMirrorPad, LowerMirrorPad, 2},
};

}  // namespace

std::span<const Rule> MovementRules() { return kRules; }

}  // namespace rung::litert
