// Elementwise operators of one input, conversions included.

#include <rung/litert/byte_tables.h>
#include <rung/litert/layers.h>
#include <rung/quant/ranges.h>
#include <rung/tasks/float_functions.h>
#include <rung/tasks/quantize_and_dequantize.h>

#include <cmath>

namespace rung::litert {
namespace {

using enum ElementType;
using Code = BuiltinCode;

absl::Status LowerByTable(const Node& node) {
  RUNG_ASSIGN_OR_RETURN(const ByteTable table, TableOf(node));
  return node.SetResult(LookedUp(node, node.Read(0), *DataTypeOf(node.input(0).type), table));
}

LayerOr FloatResult(const Node& node, const Source& x) {
  const NetworkBuilder& b = node.builder();
  const auto inexact = [&](const char* name, FloatFunctionKind kind) -> LayerOr {
    RUNG_RETURN_IF_ERROR(node.RequireInexact());
    return b.Apply(name, FloatFunction(kind), {x});
  };
  switch (node.code()) {
    case Code::kAbs:
      return b.Abs(x);
    case Code::kNeg:
      return b.Neg(x);
    case Code::kSquare:
      return b.Mul(x, x);
    case Code::kSqrt:
      return b.Sqrt(x);
    case Code::kRsqrt:
      return b.Div(1.0, b.Sqrt(x));
    case Code::kRelu:
      return Clamped(node, x, 0, INFINITY);
    case Code::kRelu6:
      return Clamped(node, x, 0, 6);
    case Code::kReluN1To1:
      return Clamped(node, x, -1, 1);
    case Code::kRelu0To1:
      return Clamped(node, x, 0, 1);
    case Code::kLeakyRelu:
      return LeakyRectified(node, x, static_cast<double>(node.options().alpha));
    case Code::kHardSwish:
      return b.Div(b.Mul(x, Clamped(node, b.Add(x, 3.0), 0, 6)), 6.0);
    case Code::kExp:
      return inexact("Exp", FloatFunctionKind::kExp);
    case Code::kLogistic:
      return inexact("Logistic", FloatFunctionKind::kLogistic);
    case Code::kTanh:
      return inexact("Tanh", FloatFunctionKind::kTanh);
    default:
      return inexact("Gelu", node.options().approximate ? FloatFunctionKind::kGeluApproximate
                                                        : FloatFunctionKind::kGelu);
  }
}

absl::Status LowerFunction(const Node& node) {
  const bool takes_int32 = node.code() == Code::kAbs || node.code() == Code::kNeg;
  RUNG_RETURN_IF_ERROR(takes_int32 ? CheckOneTypeOf(node, {kFloat32, kInt32, kInt8})
                                   : CheckOneTypeOf(node, {kFloat32, kInt8, kUint8}));
  return IsByte(node.input(0).type) ? LowerByTable(node) : node.SetResult(FloatResult(node, node.Read(0)));
}

absl::Status LowerQuantize(const Node& node) {
  RUNG_RETURN_IF_ERROR(CheckType("the input", node.input(0), {kFloat32, kInt8, kUint8}));
  if (IsByte(node.input(0).type)) return LowerByTable(node);
  RUNG_ASSIGN_OR_RETURN(const Affine output, AffineOf(node.output()));
  return node.SetResult(node.builder().Apply(
      "Quantize", QuantizeHalfAway(output.scale, output.zero_point, node.output_type()), {node.Read(0)}));
}

absl::Status LowerDequantize(const Node& node) {
  const NetworkBuilder& b = node.builder();
  const Tensor& input = node.input(0);
  RUNG_RETURN_IF_ERROR(CheckType("the input", input, {kInt8, kUint8, kFloat16}));
  const LayerOr x = b.Cast(node.Read(0), DataType::kFloat32);
  if (input.type == kFloat16) return node.SetResult(x);

  const auto& [scales, zero_points, axis] = input.quantization;
  std::vector<int64_t> dims;
  if (scales.size() > 1 && axis >= 0 && axis < input.shape.rank() &&
      input.shape[axis] == std::ssize(scales)) {
    dims.assign(input.shape.rank() - axis, 1);
    dims[0] = input.shape[axis];
    for (const float scale : scales) {
      if (scale != 0 || !input.constant) RUNG_RETURN_IF_ERROR(CheckScale("a scale", scale));
    }
  } else {
    RUNG_RETURN_IF_ERROR(AffineOf(input).status());
  }
  const LayerOr centered = b.Sub(x, HostTensor::FromFloats(dims, {zero_points.begin(), zero_points.end()}));
  return node.SetResult(b.Mul(centered, HostTensor::FromFloats(dims, scales)));
}

absl::Status LowerFakeQuant(const Node& node) {
  RUNG_RETURN_IF_ERROR(CheckOneTypeOf(node, {kFloat32}));
  const Options& options = node.options();
  if (options.narrow_range) return Invalid("LiteRT has no narrow range at run time");
  if (options.num_bits < 2 || options.num_bits > 16)
    return Invalid("num_bits is ", options.num_bits, ", not from 2 to 16");
  if (!(options.min < options.max)) return Invalid("the range is from ", options.min, " to ", options.max);
  const NudgedRange range = NudgeRange(options.min, options.max, FakeQuantLevels(options.num_bits, false));
  const QuantizeAndDequantizeAttributes attr = {range.min, range.max, range.scale};
  // Naming the operation instead would link the whole operation table into the delegate.
  const BoundOperation operation = {
      [attr](const Shapes& shapes) { return QuantizeAndDequantizeShape(shapes, attr); },
      [attr](const OperationDef& definition) { return CreateQuantizeAndDequantize(definition, attr); },
      [attr](const std::vector<HostTensor>& inputs) { return QuantizeAndDequantizeReference(inputs, attr); }};
  return node.SetResult(node.builder().Apply("FakeQuant", operation, {node.Read(0)}));
}

absl::Status LowerCast(const Node& node) {
  const NetworkBuilder& b = node.builder();
  const ElementType from = node.input(0).type;
  const ElementType to = node.output().type;
  for (const Tensor* tensor : {&node.input(0), &node.output()})
    RUNG_RETURN_IF_ERROR(CheckType("a tensor", *tensor, {kFloat32, kInt64, kInt32, kInt16, kInt8, kUint8}));
  if (from == to) return node.SetResult(node.Read(0));
  if ((from == kInt64 && to == kFloat32) || (from == kFloat32 && to == kInt64))
    return Invalid("there is no cast between float32 and int64");
  const LayerOr x = b.Cast(from == kInt64 ? LowWords(node, 0) : node.Read(0), node.output_type());
  if (to != kInt64) return node.SetResult(x);
  std::vector<int64_t> dims = DimsOf(node.input(0).shape);
  dims.push_back(1);
  const LayerOr low = b.Reshape(x, dims);
  return node.SetResult(b.Concat({low, Clamped(node, low, -1, 0)}, -1));
}

constexpr Rule kRules[] = {
    {Code::kAbs, LowerFunction},
    {Code::kNeg, LowerFunction},
    {Code::kSquare, LowerFunction},
    {Code::kSqrt, LowerFunction},
    {Code::kRsqrt, LowerFunction},
    {Code::kRelu, LowerFunction},
    {Code::kRelu6, LowerFunction},
    {Code::kReluN1To1, LowerFunction},
    {Code::kRelu0To1, LowerFunction},
    {Code::kLeakyRelu, LowerFunction},
    {Code::kHardSwish, LowerFunction},
    {Code::kExp, LowerFunction},
    {Code::kLogistic, LowerFunction},
    {Code::kTanh, LowerFunction},
    {Code::kGelu, LowerFunction},
    {Code::kQuantize, LowerQuantize},
    {Code::kDequantize, LowerDequantize},
    {Code::kFakeQuant, LowerFakeQuant},
    {Code::kCast, LowerCast},
};

}  // namespace

std::span<const Rule> UnaryRules() { return kRules; }

}  // namespace rung::litert
