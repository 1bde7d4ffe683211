// Operators of two inputs that broadcast.

#include <rung/litert/layers.h>
#include <rung/tasks/float_functions.h>
#include <rung/tasks/quantized_binary.h>

#include <algorithm>

namespace rung::litert {
namespace {

using enum ElementType;
using Code = BuiltinCode;
using Kind = QuantizedBinaryKind;

// The type of each ratio, float32 or double, is LiteRT's, and changes results.
absl::Status SetMultipliers(float first, float second, float output, QuantizedBinaryAttributes& attr) {
  if (attr.kind == Kind::kMul || attr.kind == Kind::kPrelu) {
    RUNG_ASSIGN_OR_RETURN(attr.first, MultiplierOf(attr.kind == Kind::kPrelu ? first / output : 1));
    RUNG_ASSIGN_OR_RETURN(attr.output, MultiplierOf(first * second / output));
    return absl::OkStatus();
  }
  const double common = 2 * std::max(first, second);
  const double ratio = attr.kind == Kind::kSquaredDifference ? common * common / (0x1p14f * output)
                                                             : common / (0x1p20f * output);
  RUNG_ASSIGN_OR_RETURN(attr.first, MultiplierOf(first / common));
  RUNG_ASSIGN_OR_RETURN(attr.second, MultiplierOf(second / common));
  RUNG_ASSIGN_OR_RETURN(attr.output, MultiplierOf(ratio));
  if (attr.output.exponent > 0)
    return Invalid("the output's scale, ", output, ", is too small for the inputs'");
  return absl::OkStatus();
}

absl::Status LowerQuantized(const Node& node, const char* name, Kind kind, Activation activation) {
  RUNG_ASSIGN_OR_RETURN(const Affine first, AffineOf(node.input(0)));
  RUNG_ASSIGN_OR_RETURN(const Affine second, AffineOf(node.input(1)));
  RUNG_ASSIGN_OR_RETURN(const Affine output, AffineOf(node.output()));
  RUNG_ASSIGN_OR_RETURN(const Bounds<int32_t> bounds, StoredBounds(activation, node.output()));
  QuantizedBinaryAttributes attr = {.kind = kind,
                                    .first_zero_point = first.zero_point,
                                    .second_zero_point = second.zero_point,
                                    .output_zero_point = output.zero_point,
                                    .low = bounds.low,
                                    .high = bounds.high};
  RUNG_RETURN_IF_ERROR(SetMultipliers(first.scale, second.scale, output.scale, attr));
  return node.SetResult(node.builder().Apply(name, QuantizedBinary(attr), {node.Read(0), node.Read(1)}));
}

absl::Status LowerArithmetic(const Node& node) {
  const Code code = node.code();
  RUNG_RETURN_IF_ERROR(CheckOneTypeOf(node, {kFloat32, kInt32, kInt8, kUint8}, 2));
  const Activation activation = node.options().activation;
  if (IsByte(node.output().type)) {
    if (code == Code::kMul) return LowerQuantized(node, "QuantizedMul", Kind::kMul, activation);
    if (code == Code::kSub) return LowerQuantized(node, "QuantizedSub", Kind::kSub, activation);
    return LowerQuantized(node, "QuantizedAdd", Kind::kAdd, activation);
  }
  const NetworkBuilder& b = node.builder();
  const Source x = node.Read(0);
  const Source y = node.Read(1);
  const LayerOr result = code == Code::kAdd ? b.Add(x, y) : code == Code::kSub ? b.Sub(x, y) : b.Mul(x, y);
  return node.SetResult(Activated(node, result));
}

absl::Status LowerDiv(const Node& node) {
  RUNG_RETURN_IF_ERROR(CheckOneTypeOf(node, {kFloat32, kInt32}, 2));
  const NetworkBuilder& b = node.builder();
  const Source x = node.Read(0);
  const Source y = node.Read(1);
  if (node.output().type == kFloat32) return node.SetResult(Activated(node, b.Div(x, y)));
  // Truncating gives one more than the floor where that is negative and leaves a remainder.
  const LayerOr floor = b.FloorDiv(x, y);
  const LayerOr has_remainder = b.Abs(b.Sign(b.Sub(x, b.Mul(floor, y))));
  return node.SetResult(Activated(node, b.Sub(floor, b.Mul(Clamped(node, floor, -1, 0), has_remainder))));
}

absl::Status LowerSquaredDifference(const Node& node) {
  RUNG_RETURN_IF_ERROR(CheckOneTypeOf(node, {kFloat32, kInt32, kInt8}, 2));
  if (node.output().type == kInt8)
    return LowerQuantized(node, "QuantizedSquaredDifference", Kind::kSquaredDifference, Activation::kNone);
  const Source x = node.Read(0);
  const LayerOr difference = node.builder().Sub(x, node.Read(1));
  return node.SetResult(node.builder().Mul(difference, difference));
}

absl::Status LowerPrelu(const Node& node) {
  RUNG_RETURN_IF_ERROR(CheckOneTypeOf(node, {kFloat32, kInt8, kUint8}, 2));
  if (IsByte(node.output().type))
    return LowerQuantized(node, "QuantizedPrelu", Kind::kPrelu, Activation::kNone);
  const Source x = node.Read(0);
  return node.SetResult(LeakyRectified(node, x, node.Read(1)));
}

// LiteRT compares stored values, whatever their scales.
absl::Status LowerExtreme(const Node& node) {
  RUNG_RETURN_IF_ERROR(CheckOneTypeOf(node, {kFloat32, kInt32, kInt8, kUint8}, 2));
  const Source x = node.Read(0);
  const Source y = node.Read(1);
  return node.SetResult(node.code() == Code::kMaximum ? node.builder().Max(x, y) : node.builder().Min(x, y));
}

absl::Status LowerFloorDiv(const Node& node) {
  RUNG_RETURN_IF_ERROR(CheckOneTypeOf(node, {kFloat32, kInt32}, 2));
  const Source x = node.Read(0);
  const Source y = node.Read(1);
  if (node.output().type == kInt32) return node.SetResult(node.builder().FloorDiv(x, y));
  return node.SetResult(node.builder().Apply("FloorOfQuotient", FloorOfQuotient(), {x, y}));
}

constexpr Rule kRules[] = {
    {Code::kAdd, LowerArithmetic, 2},
    {Code::kSub, LowerArithmetic, 2},
    {Code::kMul, LowerArithmetic, 2},
    {Code::kDiv, LowerDiv, 2},
    {Code::kSquaredDifference, LowerSquaredDifference, 2},
    {Code::kPrelu, LowerPrelu, 2},
    {Code::kMaximum, LowerExtreme, 2},
    {Code::kMinimum, LowerExtreme, 2},
    {Code::kFloorDiv, LowerFloorDiv, 2},
};

}  // namespace

std::span<const Rule> BinaryRules() { return kRules; }

}  // namespace rung::litert
