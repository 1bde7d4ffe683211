// The calls of NetworkBuilder that stand for operations, or for a few of them.

#include <rung/graph/network_builder.h>
#include <rung/tasks/arithmetic.h>
#include <rung/tasks/fill.h>
#include <rung/tasks/movement.h>
#include <rung/tasks/operation_table.h>
#include <rung/tasks/quantize_by_factor.h>

#include <numeric>

namespace rung {
namespace {

using Values = std::vector<HostTensor>;

Dims DimsOf(const HostTensor& shape_tensor) {
  Dims dims(shape_tensor.size());
  for (size_t i = 0; i < dims.size(); ++i) dims[i] = shape_tensor.GetInt(i);
  return dims;
}

// A layer whose operation is made from one shape tensor.
Layer SizedBy(const char* kind, BoundOperation (*make)(const Dims&)) {
  return {
      .kind = kind, .settings = 1, .bind = [make](const Values& given) { return make(DimsOf(given[0])); }};
}

absl::StatusOr<HostTensor> Filled(DataType type, const Dims& dims, uint32_t bits) {
  RUNG_ASSIGN_OR_RETURN(const Shape shape, Shape::Create(dims));
  RUNG_RETURN_IF_ERROR(CheckElementCount({type, shape}));
  RUNG_ASSIGN_OR_RETURN(HostTensor tensor, HostTensor::Zeros({type, shape}));
  for (int64_t i = 0, count = tensor.size(); i < count; ++i) tensor.SetBits(i, bits);
  return tensor;
}

}  // namespace

LayerOr NetworkBuilder::Apply(const std::string& kind, const BoundOperation& operation,
                              const std::vector<Source>& inputs) const {
  if (!operation.shape || !operation.create || !operation.reference)
    return Refuse(kind, Invalid("the operation is empty"));
  return Connect({.kind = kind, .bind = [operation](const Values&) { return operation; }}, inputs);
}

LayerOr NetworkBuilder::Operation(const std::string& name, const std::vector<Source>& inputs,
                                  const Attributes& attributes) const {
  const absl::StatusOr<const OperationSpec*> spec = FindOperation(name);
  const absl::StatusOr<BoundOperation> operation = spec.ok() ? (*spec)->bind(attributes) : spec.status();
  RUNG_RETURN_IF_ERROR(Refuse(
      name, operation.ok() ? CheckInputCount(inputs.size(), (*spec)->inputs.size()) : operation.status()));
  std::vector<Source> operands;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Role role = (*spec)->inputs[i].role;
    const bool is_integer = role == Role::kZeroPoint || role == Role::kBitCount;
    RUNG_ASSIGN_OR_RETURN(const Tensor* tensor,
                          Resolve(name, inputs[i], is_integer ? DataType::kInt32 : DataType::kFloat32));
    operands.emplace_back(tensor);
  }
  return Connect(
      {.kind = name, .attributes = attributes, .bind = [operation](const Values&) { return operation; }},
      operands);
}

LayerOr NetworkBuilder::Constant(const HostTensor& weights) const { return AddConstant(weights.Clone()); }
LayerOr NetworkBuilder::Constant(float value, const Dims& dims) const {
  return AddConstant(Filled(DataType::kFloat32, dims, std::bit_cast<uint32_t>(value)));
}
LayerOr NetworkBuilder::Constant(int32_t value, const Dims& dims) const {
  return AddConstant(Filled(DataType::kInt32, dims, value));
}
LayerOr NetworkBuilder::Constant(const std::vector<float>& values) const {
  return AddConstant(HostTensor::FromFloats({std::ssize(values)}, values));
}
LayerOr NetworkBuilder::Constant(const std::vector<int32_t>& values) const {
  return AddConstant(HostTensor::FromInts({std::ssize(values)}, values));
}

LayerOr NetworkBuilder::GetPartialShapeOf(const Source& x, const Dims& axes, bool less_one) const {
  RUNG_ASSIGN_OR_RETURN(const Tensor* input, Resolve("GetPartialShapeOf", x));
  Dims mask(input->shape.rank());
  for (const int64_t axis : axes) {
    if (axis < 0 || axis >= std::ssize(mask))
      return Refuse("GetPartialShapeOf", Invalid("axis ", axis, " is not one of ", input->shape.ToString()));
    mask[axis] = 1;
  }
  const LayerOr dims = Shape(input);
  return Mul(less_one ? Sub(dims, 1) : dims, PerAxis(mask));
}

LayerOr NetworkBuilder::Add(const Source& a, const Source& b) const {
  return Apply("Add", Binary(BinaryKind::kAdd), {a, b});
}
LayerOr NetworkBuilder::Sub(const Source& a, const Source& b) const {
  return Apply("Sub", Binary(BinaryKind::kSub), {a, b});
}
LayerOr NetworkBuilder::Mul(const Source& a, const Source& b) const {
  return Apply("Mul", Binary(BinaryKind::kMul), {a, b});
}
LayerOr NetworkBuilder::Div(const Source& a, const Source& b) const {
  return Apply("Div", Binary(BinaryKind::kDiv), {a, b});
}
LayerOr NetworkBuilder::Min(const Source& a, const Source& b) const {
  return Apply("Min", Binary(BinaryKind::kMin), {a, b});
}
LayerOr NetworkBuilder::Max(const Source& a, const Source& b) const {
  return Apply("Max", Binary(BinaryKind::kMax), {a, b});
}
LayerOr NetworkBuilder::Greater(const Source& a, const Source& b) const {
  return Apply("Greater", Binary(BinaryKind::kGreater), {a, b});
}
LayerOr NetworkBuilder::Equal(const Source& a, const Source& b) const {
  return Apply("Equal", Binary(BinaryKind::kEqual), {a, b});
}
LayerOr NetworkBuilder::FloorDiv(const Source& a, const Source& b) const {
  return Apply("FloorDiv", Binary(BinaryKind::kFloorDiv), {a, b});
}
LayerOr NetworkBuilder::AbsCeilDivInt(const Source& a, const Source& b) const {
  return Apply("AbsCeilDivInt", Binary(BinaryKind::kAbsCeilDiv), {a, b});
}

LayerOr NetworkBuilder::CumulativeProd(const std::vector<Source>& factors) const {
  if (factors.empty()) return Refuse("CumulativeProd", Invalid("there are no factors"));
  if (factors.size() == 1) return Mul(factors[0], 1);
  LayerOr product = Mul(factors[0], factors[1]);
  for (size_t i = 2; i < factors.size(); ++i) product = Mul(product, factors[i]);
  return product;
}

LayerOr NetworkBuilder::Abs(const Source& x) const { return Apply("Abs", Unary(UnaryKind::kAbs), {x}); }
LayerOr NetworkBuilder::Neg(const Source& x) const { return Apply("Neg", Unary(UnaryKind::kNeg), {x}); }
LayerOr NetworkBuilder::Sign(const Source& x) const { return Apply("Sign", Unary(UnaryKind::kSign), {x}); }
LayerOr NetworkBuilder::Sqrt(const Source& x) const { return Apply("Sqrt", Unary(UnaryKind::kSqrt), {x}); }
LayerOr NetworkBuilder::Cast(const Source& x, DataType type) const {
  return Apply("Cast", rung::Cast(type), {x});
}

LayerOr NetworkBuilder::Identity(const Source& x) const { return Apply("Identity", rung::Identity(), {x}); }

LayerOr NetworkBuilder::Reshape(const Source& x, const PerAxis& dims) const {
  return Connect(SizedBy("Reshape", rung::Reshape), {x, dims});
}

LayerOr NetworkBuilder::BroadcastTo(const Source& x, const PerAxis& dims) const {
  return Connect(SizedBy("BroadcastTo", rung::BroadcastTo), {x, dims});
}

LayerOr NetworkBuilder::Transpose(const Source& x, const Dims& order) const {
  return Apply("Transpose", rung::Transpose(order), {x});
}

LayerOr NetworkBuilder::Slice(const Source& x, const PerAxis& begin, const PerAxis& size,
                              const PerAxis& stride) const {
  const auto bind = [](const Values& given) {
    return rung::Slice(DimsOf(given[0]), DimsOf(given[1]), DimsOf(given[2]));
  };
  return Connect({.kind = "Slice", .settings = 3, .bind = bind}, {x, begin, size, stride});
}

LayerOr NetworkBuilder::Concat(const std::vector<Source>& parts, int axis) const {
  return Apply("Concat", rung::Concat(axis), parts);
}

LayerOr NetworkBuilder::Gather(const Source& x, const Source& indices, int axis) const {
  return Apply("Gather", rung::Gather(axis), {x, indices});
}

LayerOr NetworkBuilder::Pad(const Source& x, const Dims& before, const Dims& after,
                            const Source& value) const {
  RUNG_ASSIGN_OR_RETURN(const Tensor* padded, Resolve("Pad", x));
  RUNG_ASSIGN_OR_RETURN(const Tensor* filler, Resolve("Pad", value, padded->type));
  const int rank = padded->shape.rank();
  if (std::ssize(before) != rank || std::ssize(after) != rank || filler->shape.rank() != 0)
    return Refuse("Pad", Invalid("it takes a scalar value, and two counts for each axis of ",
                                 padded->shape.ToString()));
  LayerOr result = Identity(padded);
  for (int axis = rank - 1; axis >= 0; --axis) {
    if (before[axis] == 0 && after[axis] == 0) continue;
    Dims others(rank);
    std::iota(others.begin(), others.end(), 0);
    std::erase(others, axis);
    const LayerOr across = GetPartialShapeOf(result, others);
    const auto border = [&](int64_t count) {
      Dims along(rank);
      along[axis] = count;
      return BroadcastTo(filler, Add(across, PerAxis(along)));
    };
    result = Concat({border(before[axis]), result, border(after[axis])}, axis);
  }
  return result;
}

LayerOr NetworkBuilder::Fill(const PerAxis& dims, const Source& value,
                             const std::optional<Source>& steps) const {
  if (steps) return Connect(SizedBy("Fill", rung::Fill), {value, *steps, dims});
  return Connect(SizedBy("Fill", rung::BroadcastTo), {Reshape(value, Dims()), dims});
}

LayerOr NetworkBuilder::AddUniformScale(const Source& x, float scale) const {
  RUNG_ASSIGN_OR_RETURN(const Tensor* input, Resolve("AddUniformScale", x));
  if (!IsFloat(input->type))
    return Refuse("AddUniformScale", Invalid("the operand is ", NameOf(input->type), "; it must be a float"));
  const bool is_half = input->type == DataType::kFloat16;
  const LayerOr scaled = Apply("AddUniformScale", Binary(BinaryKind::kMul),
                               {is_half ? Source(Cast(input, DataType::kFloat32)) : input, scale});
  return is_half ? Cast(scaled, input->type) : scaled;
}

LayerOr NetworkBuilder::Quantize(const Source& x, float scale) const {
  return Apply("Quantize", QuantizeByFactor({scale}), {x});
}

LayerOr NetworkBuilder::Dequantize(const Source& x, float scale, DataType type) const {
  return Apply("Dequantize", DequantizeByFactor(scale, type), {x});
}

LayerOr NetworkBuilder::UniformQuantizeDequantizeExplicit(const Source& x, float quantize_scale,
                                                          float dequantize_scale) const {
  RUNG_ASSIGN_OR_RETURN(const Tensor* input, Resolve("Quantize", x));
  return Dequantize(Quantize(input, quantize_scale), dequantize_scale, input->type);
}

ShuffleBuilder& ShuffleBuilder::SetFirstTranspose(Dims order) {
  first_ = std::move(order);
  return *this;
}

ShuffleBuilder& ShuffleBuilder::SetReshape(PerAxis dims) {
  dims_ = std::move(dims);
  return *this;
}

ShuffleBuilder& ShuffleBuilder::SetSecondTranspose(Dims order) {
  second_ = std::move(order);
  return *this;
}

LayerOr ShuffleBuilder::Output() const {
  LayerOr result = first_ ? builder_.Transpose(input_, *first_) : builder_.Identity(input_);
  if (dims_) result = builder_.Reshape(result, *dims_);
  return second_ ? builder_.Transpose(result, *second_) : result;
}

}  // namespace rung
