#include <rung/litert/node.h>

#include <absl/strings/str_join.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

namespace rung::litert {
namespace {

// Enough for the sizes of any SPLIT_V that is worth running.
constexpr int64_t kMaxSettings = 4096;

int64_t IntegerAt(std::span<const std::byte> bytes, bool is_int64, size_t index) {
  int32_t narrow = 0;
  int64_t wide = 0;
  if (is_int64) std::memcpy(&wide, &bytes[index * 8], 8);
  if (!is_int64) std::memcpy(&narrow, &bytes[index * 4], 4);
  return is_int64 ? wide : narrow;
}

absl::StatusOr<HostTensor> CopyOf(const Tensor& tensor) {
  RUNG_ASSIGN_OR_RETURN(const TensorDef def, DefOf(tensor));
  return HostTensor::FromBytes(def, *tensor.constant);
}

}  // namespace

absl::Status IndexCheck::Apply(std::span<const std::byte> indices) const {
  for (size_t i = 0; i < indices.size() / (is_int64 ? 8 : 4); ++i) {
    const int64_t index = IntegerAt(indices, is_int64, i);
    const int64_t limit = limits[i % limits.size()];
    if (index < 0 || index >= limit)
      return absl::OutOfRangeError(absl::StrCat(node, ": index ", index, " is outside an axis of ", limit));
  }
  return absl::OkStatus();
}

absl::StatusOr<const rung::Tensor*> ValueOf(LoweringState& state, int tensor) {
  const Tensor& described = state.graph.tensors[tensor];
  RUNG_ASSIGN_OR_RETURN(const TensorDef def, DefOf(described));
  if (def.shape.elements() == 0) return Invalid("tensor ", tensor, " has no elements");
  if (const auto found = state.values.find(tensor); found != state.values.end()) return found->second;
  if (!state.is_trial && !described.constant)
    return Invalid("tensor ", tensor, " is read before it is written");
  const NetworkBuilder& builder = state.builder;
  RUNG_ASSIGN_OR_RETURN(const rung::Tensor* value,
                        builder.TensorOf(state.is_trial ? Source(builder.Input(absl::StrCat(tensor), def.type,
                                                                               DimsOf(def.shape)))
                                                        : Source(CopyOf(described))));
  return state.values[tensor] = value;
}

Node::Node(LoweringState& state, const Operator& op, std::string name)
    : state_(state), op_(op), name_(std::move(name)), builder_(state.builder.Named(name_)) {}

Source Node::Read(int i) const {
  const absl::StatusOr<const rung::Tensor*> value = ValueOf(state_, op_.inputs[i]);
  return value.ok() ? Source(*value) : Source(LayerOr(value.status()));
}

absl::StatusOr<HostTensor> Node::Constant(int i) const {
  if (!input(i).constant) return Invalid("input ", i, " is not a constant");
  return CopyOf(input(i));
}

absl::StatusOr<std::vector<int64_t>> Node::Integers(int i) const {
  const Tensor& tensor = input(i);
  if (!tensor.constant) return Invalid("input ", i, " is not a constant");
  RUNG_RETURN_IF_ERROR(CheckType("a setting", tensor, {ElementType::kInt32, ElementType::kInt64}));
  if (tensor.shape.elements() > kMaxSettings)
    return OverLimit("input ", i, " has over ", kMaxSettings, " numbers");
  std::vector<int64_t> values(tensor.shape.elements());
  for (size_t at = 0; at < values.size(); ++at) {
    values[at] = IntegerAt(*tensor.constant, tensor.type == ElementType::kInt64, at);
    if (values[at] < INT32_MIN || values[at] > INT32_MAX)
      return Invalid("input ", i, " holds ", values[at], ", which is beyond 32 bits");
  }
  return values;
}

absl::Status Node::SetResult(const Source& result, int i) const {
  RUNG_ASSIGN_OR_RETURN(const rung::Tensor* value, builder_.TensorOf(result));
  RUNG_ASSIGN_OR_RETURN(const TensorDef def, DefOf(output(i)));
  if (value->type != def.type || value->shape != PartialShape(def.shape)) {
    return Invalid("the output is declared as ", def.ToString(), ", but would be ", rung::NameOf(value->type),
                   value->shape.ToString());
  }
  if (output(i).constant || !state_.values.emplace(op_.outputs[i], value).second)
    return Invalid("tensor ", op_.outputs[i], " is written twice");
  return absl::OkStatus();
}

absl::Status Node::RequireInexact() const {
  if (allows_inexact()) return absl::OkStatus();
  return Invalid("its float kernel is not bit-exact, and inexact kernels are not allowed");
}

absl::Status Node::CheckIndices(int i, std::vector<int64_t> limits) const {
  IndexCheck check = {name_, input(i).type == ElementType::kInt64, std::move(limits)};
  if (input(i).constant) return check.Apply(*input(i).constant);
  RUNG_ASSIGN_OR_RETURN(const rung::Tensor* indices, builder_.TensorOf(Read(i)));
  state_.index_checks.emplace_back(std::move(check), indices);
  return absl::OkStatus();
}

absl::Status CheckType(const char* role, const Tensor& tensor, std::initializer_list<ElementType> types) {
  if (std::ranges::find(types, tensor.type) != types.end()) return absl::OkStatus();
  return Invalid(
      role, " is ", NameOf(tensor.type), ", not ",
      absl::StrJoin(types, " or ", [](std::string* out, ElementType type) { *out += NameOf(type); }));
}

absl::Status CheckRank(const char* role, const Tensor& tensor, int least, int most) {
  if (tensor.shape.rank() >= least && tensor.shape.rank() <= most) return absl::OkStatus();
  return Invalid(role, " has rank ", tensor.shape.rank(), ", not ", least,
                 least == most ? "" : absl::StrCat(" to ", most));
}

absl::StatusOr<int> ResolveAxis(int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) return Invalid("there is no axis ", axis, " at rank ", rank);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

absl::StatusOr<Affine> AffineOf(const Tensor& tensor) {
  RUNG_RETURN_IF_ERROR(CheckType("a quantized tensor", tensor, {ElementType::kInt8, ElementType::kUint8}));
  const Quantization& quantization = tensor.quantization;
  if (quantization.scales.size() != 1 || quantization.zero_points.size() != 1)
    return Invalid("a tensor has ", quantization.scales.size(), " scales, not 1");
  const Affine affine = {quantization.scales[0], quantization.zero_points[0]};
  if (!std::isnormal(affine.scale) || affine.scale < 0)
    return Invalid("a tensor has the scale ", affine.scale);
  const DataType type = *DataTypeOf(tensor.type);
  if (affine.zero_point < LowestOf(type) || affine.zero_point > HighestOf(type))
    return Invalid("the zero point ", affine.zero_point, " is outside ", NameOf(tensor.type));
  return affine;
}

absl::StatusOr<Bounds<float>> FloatBounds(Activation activation) {
  constexpr float kUnbounded = std::numeric_limits<float>::infinity();
  switch (activation) {
    case Activation::kNone:
      return Bounds<float>{-kUnbounded, kUnbounded};
    case Activation::kRelu:
      return Bounds<float>{0, kUnbounded};
    case Activation::kReluN1To1:
      return Bounds<float>{-1, 1};
    case Activation::kRelu6:
      return Bounds<float>{0, 6};
    default:
      return Invalid("the fused activation is not supported");
  }
}

absl::StatusOr<Bounds<int32_t>> StoredBounds(Activation activation, const Tensor& output) {
  RUNG_ASSIGN_OR_RETURN(const Affine affine, AffineOf(output));
  RUNG_ASSIGN_OR_RETURN(const Bounds<float> real, FloatBounds(activation));
  const DataType type = *DataTypeOf(output.type);
  const auto stored = [&](float bound) {
    const double level = static_cast<double>(std::round(bound / affine.scale)) + affine.zero_point;
    return static_cast<int32_t>(std::clamp<double>(level, LowestOf(type), HighestOf(type)));
  };
  return Bounds<int32_t>{stored(real.low), stored(real.high)};
}

absl::StatusOr<WindowPlacement> PlaceWindow(Padding padding, int64_t size, int64_t filter, int64_t stride,
                                            int64_t dilation) {
  if (padding == Padding::kOther) return Invalid("the padding is neither SAME nor VALID");
  // LiteRT's kernels keep these in 16 bits.
  constexpr int64_t kMost = INT16_MAX;
  if (filter < 1 || stride < 1 || dilation < 1 || filter > INT32_MAX || stride > kMost || dilation > kMost)
    return Invalid("the window has size ", filter, ", stride ", stride, " and dilation ", dilation);
  const int64_t span = (filter - 1) * dilation + 1;
  if (padding == Padding::kValid && span > size)
    return Invalid("a window of ", span, " does not fit in ", size);
  const int64_t count = CeilDiv(padding == Padding::kSame ? size : size - span + 1, stride);
  const int64_t before = std::max<int64_t>((count - 1) * stride + span - size, 0) / 2;
  if (before > kMost) return OverLimit("the padding is ", before, " cells wide");
  return WindowPlacement{before, count};
}

}  // namespace rung::litert
