#include <rung/tasks/quantized_dot.h>

#include <rung/tasks/product.h>
#include <rung/tasks/reference.h>
#include <rung/tasks/requantization.h>
#include <rung/tasks/uniform.h>

namespace rung {
namespace {

enum Input { kLhs, kRhs, kScales, kZeroPoints, kBias };

absl::StatusOr<Bounds> BoundsOf(const QuantizedDotAttributes& attr) {
  return OutputBounds(attr.Tout, attr.output_quantization_min_val, attr.output_quantization_max_val,
                      "output_");
}

FixedPointMultiplier MultiplierOf(float rhs_scale, const QuantizedDotAttributes& attr) {
  return QuantizeMultiplier(double{attr.lhs_scale * rhs_scale} / attr.output_scale);
}

absl::Status UseRequantization(const OperationDef& definition, const QuantizedDotAttributes& attr,
                               ElementFunction& epilogue) {
  RUNG_ASSIGN_OR_RETURN(const Bounds bounds, BoundsOf(attr));
  const std::optional<HostTensor>& scales = definition.inputs[kScales].constant;
  bool is_narrow = scales && IsSmall(attr.output_zero_point);
  for (int64_t i = 0; scales && i < scales->size(); ++i) {
    RUNG_RETURN_IF_ERROR(CheckScale("lhs_scale * rhs_scales", attr.lhs_scale * scales->GetFloat(i)));
    is_narrow = is_narrow && MultiplierOf(scales->GetFloat(i), attr).exponent <= kGreatestNarrowExponent;
  }
  epilogue.parameters.names = {"mantissa", "exponent"};
  epilogue.parameters.on_host = [attr](const HostWords& given) -> HostWords {
    const auto [mantissa, exponent] = MultiplierOf(given[0].AsFloat(), attr);
    return {mantissa, exponent};
  };
  epilogue.parameters.on_device = [attr](Kernel& k, const KernelWords& given) -> KernelWords {
    const F32 scale = Canonical(k.Uniform("lhs_scale", attr.lhs_scale) * given[0].AsFloat());
    const auto [mantissa, exponent] = QuantizeQuotient(scale, k.Uniform("output_scale", attr.output_scale));
    return {Select(IsValidScale(scale), mantissa, 0), exponent};
  };
  epilogue.body = [=](Kernel& k, const AnyValue& sum, const KernelWords& column) {
    return ClampTo(k,
                   Requantize(I32(sum), {column[0].AsInt(), column[1].AsInt()},
                              k.Uniform("zero_point", attr.output_zero_point), is_narrow),
                   bounds)
        .any();
  };
  return absl::OkStatus();
}

void UseRealValues(const QuantizedDotAttributes& attr, ElementFunction& epilogue) {
  epilogue.parameters.names = {"scale"};
  epilogue.parameters.on_host = [](const HostWords& given) { return given; };
  epilogue.parameters.on_device = [](Kernel&, const KernelWords& given) -> KernelWords {
    return {ScaleOrNan(given[0].AsFloat())};
  };
  epilogue.body = [attr](Kernel& k, const AnyValue& sum, const KernelWords& column) {
    return (ToFloat(I32(sum)) * k.Uniform("lhs_scale", attr.lhs_scale) * column[0].AsFloat()).any();
  };
}

}  // namespace

absl::StatusOr<PartialShape> QuantizedDotShape(const Shapes& inputs, const QuantizedDotAttributes& attr) {
  RUNG_RETURN_IF_ERROR(CheckInputCount(inputs.size(), 5));
  if (attr.rhs_quantization_axis == 0) return Invalid("rhs_quantization_axis is 0; it must be -1 or 1");
  RUNG_ASSIGN_OR_RETURN(PartialShape output, ProductShape(inputs[kLhs], inputs[kRhs]));
  RUNG_ASSIGN_OR_RETURN(output, MergeChannels(output, 1, "bias", inputs[kBias], "bias", inputs[kBias]));
  return MergeChannels(output, attr.rhs_quantization_axis, "rhs_scales", inputs[kScales], "rhs_zero_points",
                       inputs[kZeroPoints]);
}

absl::StatusOr<GPUOperation> CreateQuantizedDot(const OperationDef& definition,
                                                const QuantizedDotAttributes& attr) {
  RUNG_RETURN_IF_ERROR(QuantizedDotShape(ShapesOf(definition), attr).status());
  RUNG_RETURN_IF_ERROR(CheckInputs(definition, {{"lhs", Accepts::kByte},
                                                {"rhs", Accepts::kInt8},
                                                {"rhs_scales", Accepts::kFloat},
                                                {"rhs_zero_points", Accepts::kInt32},
                                                {"bias", Accepts::kInt32}}));
  RUNG_RETURN_IF_ERROR(CheckScale("lhs_scale", attr.lhs_scale));
  RUNG_RETURN_IF_ERROR(CheckScale("output_scale", attr.output_scale));
  RUNG_RETURN_IF_ERROR(CheckScales("rhs_scales", definition.inputs[kScales]));
  ElementFunction epilogue = {"quantized_dot",
                              attr.Tout,
                              {.axis = attr.rhs_quantization_axis, .sources = {kScales}},
                              [](Kernel&, const AnyValue& sum, const KernelWords&) { return sum; }};
  if (IsFloat(attr.Tout)) {
    UseRealValues(attr, epilogue);
  } else if (attr.Tout != DataType::kInt32) {
    RUNG_RETURN_IF_ERROR(UseRequantization(definition, attr, epilogue));
  }
  return Product(definition, {attr.lhs_zero_point, {kRhs, kZeroPoints, kBias}, std::move(epilogue)});
}

absl::StatusOr<HostTensor> QuantizedDotReference(const std::vector<HostTensor>& inputs,
                                                 const QuantizedDotAttributes& attr) {
  RUNG_ASSIGN_OR_RETURN(const GPUOperation operation, CreateQuantizedDot(DefinitionOf(inputs, 0), attr));
  const int64_t columns = inputs[kRhs].shape()[1];
  std::vector<int32_t> row(inputs[kLhs].shape()[1]);
  std::vector<int32_t> sums;
  const auto sum_at = [&](int64_t index, int64_t column) {
    if (column == 0) {
      for (int64_t i = 0; i < std::ssize(row); ++i)
        row[i] = inputs[kLhs].GetInt(index / columns * std::ssize(row) + i) - attr.lhs_zero_point;
      sums = reference::RowTimesWeights(row, inputs[kRhs], inputs[kZeroPoints]);
    }
    return sums[column] + inputs[kBias].GetInt(column);
  };
  const auto scale_of = [&](int64_t column) {
    return inputs[kScales].GetFloat(attr.rhs_quantization_axis < 0 ? 0 : column);
  };
  if (attr.Tout == DataType::kInt32) return reference::Tabulate(operation, 1, sum_at);
  if (IsFloat(attr.Tout)) {
    return reference::Tabulate(operation, 1, [&](int64_t index, int64_t column) {
      return static_cast<float>(sum_at(index, column)) * attr.lhs_scale * scale_of(column);
    });
  }
  RUNG_ASSIGN_OR_RETURN(const Bounds bounds, BoundsOf(attr));
  return reference::Tabulate(operation, 1, [&](int64_t index, int64_t column) {
    return reference::Requantize(sum_at(index, column), MultiplierOf(scale_of(column), attr),
                                 attr.output_zero_point, bounds);
  });
}

}  // namespace rung
