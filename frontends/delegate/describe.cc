#include <rung/delegate/describe.h>

#include <rung/delegate/node_options.h>

namespace rung::delegate {
namespace {

template <typename To, typename From>
std::vector<To> Copy(const abi::Array<From>* array) {
  return array == nullptr ? std::vector<To>() : std::vector<To>(array->begin(), array->end());
}

litert::ElementType TypeOf(abi::Type type) {
  switch (type) {
    using enum litert::ElementType;
    case abi::Type::kFloat32:
      return kFloat32;
    case abi::Type::kInt32:
      return kInt32;
    case abi::Type::kUint8:
      return kUint8;
    case abi::Type::kInt64:
      return kInt64;
    case abi::Type::kBool:
      return kBool;
    case abi::Type::kInt16:
      return kInt16;
    case abi::Type::kInt8:
      return kInt8;
    case abi::Type::kFloat16:
      return kFloat16;
    case abi::Type::kInt4:
      return kInt4;
    default:
      return kOther;
  }
}

litert::Quantization QuantizationOf(const abi::AffineQuantization& affine) {
  litert::Quantization result = {Copy<float>(affine.scales), Copy<int32_t>(affine.zero_points), affine.axis};
  result.zero_points.resize(result.scales.size(), result.zero_points.empty() ? 0 : result.zero_points[0]);
  return result;
}

litert::Tensor Describe(const abi::Tensor& tensor) {
  litert::Tensor result = {.name = std::string(absl::NullSafeStringView(tensor.name)),
                           .type = TypeOf(tensor.type)};
  if (tensor.allocation == abi::Allocation::kConstant) result.constant.emplace(tensor.data, tensor.bytes);

  const auto& [kind, affine] = tensor.quantization;
  if (kind == abi::QuantizationKind::kAffine && affine != nullptr) {
    result.quantization = QuantizationOf(*affine);
  } else if (kind != abi::QuantizationKind::kNone) {
    result.unsupported = "is quantized blockwise or on several axes";
  }

  if (const absl::StatusOr<Shape> shape = ShapeOf(tensor); shape.ok()) {
    result.shape = *shape;
  } else {
    result.unsupported = absl::StrCat("has a shape out of range: ", shape.status().message());
  }

  if (tensor.allocation == abi::Allocation::kDynamic) result.unsupported = "has a dynamic shape";
  if (tensor.sparsity != nullptr) result.unsupported = "is sparse";
  if (tensor.is_variable) result.unsupported = "is a variable";
  return result;
}

litert::Operator Describe(const abi::Node& node, const abi::Registration& registration) {
  const auto code = static_cast<litert::BuiltinCode>(registration.builtin_code);
  return {.code = code,
          .custom_name = std::string(absl::NullSafeStringView(registration.custom_name)),
          .inputs = Copy<int>(node.inputs),
          .outputs = Copy<int>(node.outputs),
          .options = ReadOptions(code, node.builtin_data)};
}

}  // namespace

absl::StatusOr<Shape> ShapeOf(const abi::Tensor& tensor) { return Shape::Create(Copy<int64_t>(tensor.dims)); }

absl::StatusOr<ExecutionPlan> DescribePlan(abi::Context& context) {
  const abi::Array<int32_t>* nodes = nullptr;
  if (context.get_execution_plan(&context, &nodes) != abi::Status::kOk)
    return absl::InternalError("LiteRT withholds its execution plan");
  ExecutionPlan plan = {.nodes = Copy<int>(nodes)};
  for (const abi::Tensor& tensor : std::span(context.tensors, context.tensor_count))
    plan.graph.tensors.push_back(Describe(tensor));
  for (const int index : plan.nodes) {
    abi::Node* node = nullptr;
    abi::Registration* registration = nullptr;
    if (context.get_node(&context, index, &node, &registration) != abi::Status::kOk)
      return absl::InternalError(absl::StrCat("LiteRT withholds node ", index));
    plan.graph.operators.push_back(Describe(*node, *registration));
  }
  return plan;
}

}  // namespace rung::delegate
