#include <rung/tasks/weight_only_dot.h>

#include <rung/quant/block_weights.h>
#include <rung/tasks/product.h>
#include <rung/tasks/reference.h>
#include <rung/tasks/uniform.h>

namespace rung {
namespace {

enum Input { kLhs, kRhs, kScales };

// Calls visit(x, weight, scale) for each term of one result.
template <typename Visit>
void ForEachTerm(const std::vector<HostTensor>& inputs, int block_size, int64_t index, Visit visit) {
  const int64_t depth = inputs[kRhs].shape()[0];
  const int64_t columns = inputs[kRhs].shape()[1];
  const int64_t column = index % columns;
  for (int64_t i = 0, first = index / columns * depth; i < depth; ++i) {
    visit(double{reference::Read(inputs[kLhs], first + i)}, inputs[kRhs].GetInt(i * columns + column),
          double{inputs[kScales].GetFloat((block_size == 0 ? 0 : i / block_size) * columns + column)});
  }
}

}  // namespace

absl::StatusOr<PartialShape> WeightOnlyDotShape(const Shapes& inputs, const WeightOnlyDotAttributes& attr) {
  RUNG_RETURN_IF_ERROR(CheckInputCount(inputs.size(), 3));
  if (attr.block_size < 0 || attr.block_size % 32 != 0)
    return Invalid("block_size is ", attr.block_size, "; it must be 0 or a multiple of 32");
  RUNG_ASSIGN_OR_RETURN(const PartialShape output, ProductShape(inputs[kLhs], inputs[kRhs]));
  const int64_t depth = std::max(inputs[kLhs].has_rank() ? inputs[kLhs].dims()[1] : -1,
                                 inputs[kRhs].has_rank() ? inputs[kRhs].dims()[0] : -1);
  std::vector<int64_t> dims = {output.dims()[1]};
  if (attr.block_size > 0) dims.insert(dims.begin(), depth < 0 ? depth : BlocksIn(depth, attr.block_size));
  const std::optional<PartialShape> scales = PartialShape(dims).Merge(inputs[kScales]);
  if (!scales)
    return Invalid("rhs_scales has shape ", inputs[kScales].ToString(), "; it must have shape ",
                   PartialShape(dims).ToString());
  return PartialShape({output.dims()[0], scales->dims().back()});
}

absl::StatusOr<GPUOperation> CreateWeightOnlyDot(const OperationDef& definition,
                                                 const WeightOnlyDotAttributes& attr) {
  RUNG_RETURN_IF_ERROR(WeightOnlyDotShape(ShapesOf(definition), attr).status());
  RUNG_RETURN_IF_ERROR(CheckInputs(
      definition,
      {{"lhs", Accepts::kFloat}, {"rhs", Accepts::kInt8OrInt4}, {"rhs_scales", Accepts::kFloat}}));
  RUNG_RETURN_IF_ERROR(CheckDeclaredType("Trhs", attr.Trhs, definition.inputs[kRhs]));
  RUNG_RETURN_IF_ERROR(CheckScales("rhs_scales", definition.inputs[kScales]));
  const auto unchanged = [](Kernel&, const AnyValue& sum, const KernelWords&) { return sum; };
  return Product(definition,
                 {.weights = {.weights = kRhs, .block_scales = kScales, .block_size = attr.block_size},
                  .epilogue = {"weight_only_dot", definition.inputs[kLhs].type, {}, unchanged}});
}

absl::StatusOr<HostTensor> WeightOnlyDotReference(const std::vector<HostTensor>& inputs,
                                                  const WeightOnlyDotAttributes& attr) {
  RUNG_ASSIGN_OR_RETURN(const GPUOperation operation, CreateWeightOnlyDot(DefinitionOf(inputs, 0), attr));
  return reference::Tabulate(operation, -1, [&](int64_t index, int64_t) {
    double sum = 0;
    ForEachTerm(inputs, attr.block_size, index,
                [&](double x, int weight, double scale) { sum += x * weight * scale; });
    return static_cast<float>(sum);
  });
}

absl::StatusOr<HostTensor> WeightOnlyDotErrorBound(const std::vector<HostTensor>& inputs,
                                                   const WeightOnlyDotAttributes& attr) {
  RUNG_ASSIGN_OR_RETURN(GPUOperation operation, CreateWeightOnlyDot(DefinitionOf(inputs, 0), attr));
  const bool is_half = std::exchange(operation.outputs[0].type, DataType::kFloat32) == DataType::kFloat16;
  const auto depth = static_cast<double>(inputs[kRhs].shape()[0]);
  return reference::Tabulate(operation, -1, [&](int64_t index, int64_t) {
    double size = 0;
    double unscaled = 0;
    double flushed = 0;
    ForEachTerm(inputs, attr.block_size, index, [&](double x, int weight, double scale) {
      size += std::fabs(x * weight * scale);
      unscaled += std::fabs(x * weight);
      flushed += 2 * FLT_MIN * std::max(scale, 1.0);
    });
    if (!(unscaled < FLT_MAX / 2 && size < (is_half ? 65000 : FLT_MAX / 2))) return kInfinity;
    // A term passes through at most 33 roundings in its step, K / 16 between steps and in their merge. Both
    // results are then rounded to their type.
    return static_cast<float>(((depth / 16 + 40) * 0x1p-24 + (is_half ? 0x1p-10 : 0)) * size +
                              (is_half ? 0x1p-24 : 0) + flushed);
  });
}

}  // namespace rung
