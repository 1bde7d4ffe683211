#include <rung/tasks/validation.h>

#include <rung/quant/denormals.h>

namespace rung {
namespace {

// Empty if the type is accepted.
std::string Wanted(Accepts accepts, DataType type) {
  if (accepts == Accepts::kFloat && !IsFloat(type)) return "float32 or float16";
  if (accepts == Accepts::kFloat32 && type != DataType::kFloat32) return "float32";
  if (accepts == Accepts::kInteger && IsFloat(type)) return "int4, int8, uint8, int16 or int32";
  if (accepts == Accepts::kByte && BitsOf(type) != 8) return "int8 or uint8";
  if (accepts == Accepts::kInt8 && type != DataType::kInt8) return "int8";
  if (accepts == Accepts::kInt8OrInt4 && type != DataType::kInt8 && type != DataType::kInt4)
    return "int8 or int4";
  if (accepts == Accepts::kInt32 && type != DataType::kInt32) return "int32";
  return "";
}

}  // namespace

Shapes ShapesOf(const OperationDef& definition) {
  Shapes shapes;
  for (const Operand& input : definition.inputs) shapes.emplace_back(input.shape);
  return shapes;
}

absl::Status CheckElementCount(const TensorDef& tensor) {
  if (tensor.shape.elements() <= INT32_MAX) return absl::OkStatus();
  return OverLimit(tensor.ToString(), " is over the limit of ", INT32_MAX, " elements for one operation");
}

absl::Status CheckInputCount(size_t given, size_t expected) {
  return given == expected
             ? absl::OkStatus()
             : Invalid("it takes ", expected, expected == 1 ? " input" : " inputs", ", not ", given);
}

absl::Status CheckInputs(const OperationDef& definition, std::initializer_list<ExpectedInput> expected) {
  RUNG_RETURN_IF_ERROR(CheckInputCount(definition.inputs.size(), expected.size()));
  auto input = definition.inputs.begin();
  for (const auto& [name, types] : expected) {
    const DataType type = input++->type;
    const std::string wanted = Wanted(types, type);
    if (!wanted.empty()) return Invalid(name, " is ", NameOf(type), "; convert it to ", wanted);
  }
  return absl::OkStatus();
}

absl::Status CheckOneType(const OperationDef& definition) {
  const DataType first = definition.inputs[0].type;
  for (const Operand& input : definition.inputs) {
    if (input.type != first)
      return Invalid("the operands are ", NameOf(first), " and ", NameOf(input.type),
                     "; they must have one type");
  }
  return absl::OkStatus();
}

absl::Status CheckAxis(const PartialShape& input, int axis) {
  if (axis >= -1 && axis < (input.has_rank() ? input.rank() : Shape::kMaxRank)) return absl::OkStatus();
  return Invalid("axis ", axis, " is neither -1 (per tensor) nor an axis of shape ", input.ToString());
}

absl::StatusOr<PartialShape> MergeChannels(const PartialShape& input, int axis, const char* first_name,
                                           const PartialShape& first, const char* second_name,
                                           const PartialShape& second) {
  RUNG_RETURN_IF_ERROR(CheckAxis(input, axis));
  const bool axis_is_known = axis >= 0 && input.has_rank();
  std::vector<int64_t> dims;
  if (axis >= 0) dims = {axis_is_known ? input.dims()[axis] : PartialShape::kUnknown};
  PartialShape expected(dims);
  for (const auto& [name, shape] : {std::pair(first_name, first), std::pair(second_name, second)}) {
    const std::optional<PartialShape> merged = expected.Merge(shape);
    if (!merged && axis < 0)
      return Invalid(name, " has shape ", shape.ToString(), "; per tensor it must be a scalar, of rank 0");
    if (!merged) {
      return Invalid(name, " has shape ", shape.ToString(), "; along axis ", axis, " of ", input.ToString(),
                     " it must have shape ", expected.ToString());
    }
    expected = *merged;
  }
  if (!axis_is_known) return input;
  dims = input.dims();
  dims[axis] = expected.dims()[0];
  return PartialShape(dims);
}

absl::Status CheckScale(const std::string& name, float scale) {
  return IsValidScale(scale)
             ? absl::OkStatus()
             : Invalid(name, " is ", scale, "; a scale must be positive, finite and not denormal");
}

absl::Status CheckScales(const char* name, const Operand& scales) {
  for (int64_t i = 0, count = scales.constant ? scales.shape.elements() : 0; i < count; ++i) {
    const float scale = scales.constant->GetFloat(i);
    if (!IsValidScale(scale))
      return CheckScale(scales.shape.rank() == 0 ? name : absl::StrCat(name, "[", i, "]"), scale);
  }
  return absl::OkStatus();
}

}  // namespace rung
