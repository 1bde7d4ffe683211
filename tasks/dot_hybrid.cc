#include <rung/tasks/dot_hybrid.h>

#include <rung/tasks/product.h>
#include <rung/tasks/reference.h>
#include <rung/tasks/uniform.h>

namespace rung {
namespace {

enum Input { kLhs, kRhs, kScales, kZeroPoints };

int AxisOf(const PartialShape& scales, const PartialShape& zero_points, int declared) {
  const PartialShape& known = scales.has_rank() ? scales : zero_points;
  return !known.has_rank() ? declared : known.rank() == 0 ? -1 : 1;
}

struct QuantizedRow {
  float scale = 1;
  // Less the zero point.
  std::vector<int32_t> levels;
};

QuantizedRow QuantizeRow(const HostTensor& lhs, int64_t row) {
  const int64_t depth = lhs.shape()[1];
  QuantizedRow result = {.levels = std::vector<int32_t>(depth)};
  double low = 0;
  double high = 0;
  for (int64_t i = 0; i < depth; ++i) {
    const double x = reference::Read(lhs, row * depth + i);
    if (!std::isfinite(x)) result.scale = kNan;
    low = std::min(low, x);
    high = std::max(high, x);
  }
  // Doubled, so that the host rounds as it does for normal numbers.
  if (std::isnan(result.scale) || static_cast<float>((high - low) / 255 * 2) < 2 * FLT_MIN) return result;
  result.scale = static_cast<float>((high - low) / 255);
  const auto inverse = static_cast<float>(255 / (high - low));
  const double from_low = low / result.scale;
  const double from_high = high / result.scale;
  const double ideal =
      128 + std::fabs(from_low) < 127 + std::fabs(from_high) ? -128 - from_low : 127 - from_high;
  const auto zero_point = static_cast<int32_t>(std::round(std::clamp(ideal, -128.0, 127.0)));
  for (int64_t i = 0; i < depth; ++i) {
    const auto level =
        static_cast<int32_t>(std::floor(reference::Read(lhs, row * depth + i) * inverse + 0.5f));
    result.levels[i] = std::clamp(level + zero_point, -128, 127) - zero_point;
  }
  return result;
}

}  // namespace

absl::StatusOr<PartialShape> UniformQuantizedDotHybridShape(const Shapes& inputs,
                                                            const UniformQuantizedDotHybridAttributes& attr) {
  RUNG_RETURN_IF_ERROR(CheckInputCount(inputs.size(), 4));
  if (std::abs(int64_t{attr.rhs_quantization_axis}) != 1)
    return Invalid("rhs_quantization_axis is ", attr.rhs_quantization_axis, "; it must be -1 or 1");
  RUNG_ASSIGN_OR_RETURN(const PartialShape output, ProductShape(inputs[kLhs], inputs[kRhs]));
  return MergeChannels(output, AxisOf(inputs[kScales], inputs[kZeroPoints], attr.rhs_quantization_axis),
                       "rhs_scales", inputs[kScales], "rhs_zero_points", inputs[kZeroPoints]);
}

absl::StatusOr<GPUOperation> CreateUniformQuantizedDotHybrid(
    const OperationDef& definition, const UniformQuantizedDotHybridAttributes& attr) {
  RUNG_RETURN_IF_ERROR(UniformQuantizedDotHybridShape(ShapesOf(definition), attr).status());
  RUNG_RETURN_IF_ERROR(CheckInputs(definition, {{"lhs", Accepts::kFloat},
                                                {"rhs", Accepts::kInt8},
                                                {"rhs_scales", Accepts::kFloat},
                                                {"rhs_zero_points", Accepts::kInt32}}));
  RUNG_RETURN_IF_ERROR(CheckDeclaredType("Tlhs", attr.Tlhs, definition.inputs[kLhs]));
  RUNG_RETURN_IF_ERROR(CheckDeclaredType("Trhs", attr.Trhs, definition.inputs[kRhs]));
  RUNG_RETURN_IF_ERROR(CheckScales("rhs_scales", definition.inputs[kScales]));
  if (!IsFloat(attr.Tout)) return Invalid("Tout is ", NameOf(attr.Tout), "; it must be float or half");

  ChannelParameters scales = {.axis = definition.inputs[kScales].shape.rank() == 0 ? -1 : 1,
                              .sources = {kScales},
                              .names = {"scale"}};
  scales.on_host = [](const HostWords& given) { return given; };
  scales.on_device = [](Kernel&, const KernelWords& given) -> KernelWords {
    return {ScaleOrNan(given[0].AsFloat())};
  };
  const auto scale = [](Kernel&, const AnyValue& x, const KernelWords& column) {
    return (F32(x) * column[0].AsFloat()).any();
  };
  return Product(definition, {.weights = {kRhs, kZeroPoints},
                              .epilogue = {"dot_hybrid", attr.Tout, std::move(scales), scale}});
}

absl::StatusOr<HostTensor> UniformQuantizedDotHybridReference(
    const std::vector<HostTensor>& inputs, const UniformQuantizedDotHybridAttributes& attr) {
  RUNG_ASSIGN_OR_RETURN(const GPUOperation operation,
                        CreateUniformQuantizedDotHybrid(DefinitionOf(inputs, 0), attr));
  const int64_t columns = inputs[kRhs].shape()[1];
  QuantizedRow row;
  std::vector<int32_t> sums;
  return reference::Tabulate(operation, 1, [&](int64_t index, int64_t column) {
    if (column == 0) {
      row = QuantizeRow(inputs[kLhs], index / columns);
      sums = reference::RowTimesWeights(row.levels, inputs[kRhs], inputs[kZeroPoints]);
    }
    return static_cast<float>(sums[column]) * row.scale *
           inputs[kScales].GetFloat(column % inputs[kScales].size());
  });
}

}  // namespace rung
