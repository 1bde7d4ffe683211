#include <rung/tasks/uniform_requantize.h>

#include <rung/tasks/elementwise.h>
#include <rung/tasks/reference.h>
#include <rung/tasks/requantization.h>
#include <rung/tasks/uniform.h>

namespace rung {
namespace {

enum Input { kData, kInputScales, kInputZeroPoints, kOutputScales, kOutputZeroPoints };

int AxisOf(const UniformRequantizeAttributes& attr) {
  return std::max(attr.input_quantization_axis, attr.output_quantization_axis);
}

absl::StatusOr<Bounds> BoundsOf(const UniformRequantizeAttributes& attr) {
  return OutputBounds(attr.Tout, attr.output_quantization_min_val, attr.output_quantization_max_val,
                      "output_");
}

FixedPointMultiplier MultiplierOf(float input_scale, float output_scale) {
  return QuantizeMultiplier(double{input_scale} / output_scale);
}

// `given` is a channel's two scales, then its two zero points.
FixedPointMultiplier MultiplierOf(const HostWords& given) {
  return MultiplierOf(given[0].AsFloat(), given[1].AsFloat());
}

std::optional<IntegerLine> LineOf(const HostWords& given, DataType type) {
  return FitLine(MultiplierOf(given), given[2].AsInt(), given[3].AsInt(), LowestOf(type), HighestOf(type));
}

void UseLines(DataType type, Bounds bounds, ElementFunction& function) {
  function.parameters.names = {"slope", "intercept", "shift"};
  function.parameters.on_host = [type](const HostWords& given) -> HostWords {
    const IntegerLine line = *LineOf(given, type);
    return {line.slope, line.intercept, line.shift};
  };
  function.body = [bounds](Kernel& k, const AnyValue& q, const KernelWords& line) {
    return ClampTo(k, (I32(q) * line[0].AsInt() + line[1].AsInt()) >> line[2].AsInt(), bounds).any();
  };
}

void UseMultipliers(DataType type, Bounds bounds, bool is_narrow, ElementFunction& function) {
  function.parameters.names = {"mantissa", "exponent", "input_zero_point", "output_zero_point"};
  function.parameters.on_host = [](const HostWords& given) -> HostWords {
    const auto [mantissa, exponent] = MultiplierOf(given);
    return {mantissa, exponent, given[2], given[3]};
  };
  function.parameters.on_device = [](Kernel&, const KernelWords& given) -> KernelWords {
    const auto [mantissa, exponent] = QuantizeQuotient(given[0].AsFloat(), given[1].AsFloat());
    return {Select(IsValidScale(given[0].AsFloat()) && IsValidScale(given[1].AsFloat()), mantissa, 0),
            exponent, given[2], given[3]};
  };
  function.body = [=](Kernel& k, const AnyValue& q, const KernelWords& channel) {
    const I32 x = Centered(I32(q), type, channel[2].AsInt(), is_narrow);
    return ClampTo(k, Requantize(x, {channel[0].AsInt(), channel[1].AsInt()}, channel[3].AsInt(), is_narrow),
                   bounds)
        .any();
  };
}

}  // namespace

absl::StatusOr<PartialShape> UniformRequantizeShape(const Shapes& inputs,
                                                    const UniformRequantizeAttributes& attr) {
  RUNG_RETURN_IF_ERROR(CheckInputCount(inputs.size(), 5));
  const int input_axis = attr.input_quantization_axis;
  const int output_axis = attr.output_quantization_axis;
  if (input_axis >= 0 && output_axis >= 0 && input_axis != output_axis) {
    return Invalid("input_quantization_axis is ", input_axis, " and output_quantization_axis is ",
                   output_axis, "; they must be equal, or one must be -1");
  }
  RUNG_ASSIGN_OR_RETURN(const PartialShape shape,
                        MergeChannels(inputs[kData], input_axis, "input_scales", inputs[kInputScales],
                                      "input_zero_points", inputs[kInputZeroPoints]));
  // Without the input's rank, only this compares the lengths of the two sides.
  for (const int given : {kInputScales, kInputZeroPoints}) {
    for (const int wanted : {kOutputScales, kOutputZeroPoints}) {
      if (input_axis != output_axis || inputs[given].Merge(inputs[wanted])) continue;
      return Invalid("the input's parameters have shape ", inputs[given].ToString(),
                     " but the output's have ", inputs[wanted].ToString());
    }
  }
  return MergeChannels(shape, output_axis, "output_scales", inputs[kOutputScales], "output_zero_points",
                       inputs[kOutputZeroPoints]);
}

absl::StatusOr<GPUOperation> CreateUniformRequantize(const OperationDef& definition,
                                                     const UniformRequantizeAttributes& attr) {
  RUNG_RETURN_IF_ERROR(UniformRequantizeShape(ShapesOf(definition), attr).status());
  RUNG_RETURN_IF_ERROR(CheckInputs(definition, {{"input", Accepts::kInteger},
                                                {"input_scales", Accepts::kFloat},
                                                {"input_zero_points", Accepts::kInt32},
                                                {"output_scales", Accepts::kFloat},
                                                {"output_zero_points", Accepts::kInt32}}));
  RUNG_RETURN_IF_ERROR(CheckDeclaredType("Tin", attr.Tin, definition.inputs[kData]));
  RUNG_RETURN_IF_ERROR(CheckScales("input_scales", definition.inputs[kInputScales]));
  RUNG_RETURN_IF_ERROR(CheckScales("output_scales", definition.inputs[kOutputScales]));
  RUNG_ASSIGN_OR_RETURN(const Bounds bounds, BoundsOf(attr));
  const DataType type = definition.inputs[kData].type;
  ElementFunction function = {
      "uniform_requantize",
      attr.Tout,
      {.axis = AxisOf(attr), .sources = {kInputScales, kOutputScales, kInputZeroPoints, kOutputZeroPoints}}};
  const auto has_line = [&](const HostWords& given) { return LineOf(given, type).has_value(); };
  const auto is_narrow = [](const HostWords& given) {
    return MultiplierOf(given).exponent <= kGreatestNarrowExponent && IsSmall(given[2].AsInt()) &&
           IsSmall(given[3].AsInt());
  };
  if (BitsOf(type) <= 8 && HoldsForAllChannels(definition, function.parameters, has_line)) {
    UseLines(type, bounds, function);
  } else {
    UseMultipliers(type, bounds,
                   BitsOf(attr.Tout) < 32 && HoldsForAllChannels(definition, function.parameters, is_narrow),
                   function);
  }
  return Elementwise(definition, std::move(function));
}

absl::StatusOr<HostTensor> UniformRequantizeReference(const std::vector<HostTensor>& inputs,
                                                      const UniformRequantizeAttributes& attr) {
  RUNG_ASSIGN_OR_RETURN(const GPUOperation operation, CreateUniformRequantize(DefinitionOf(inputs, 0), attr));
  RUNG_ASSIGN_OR_RETURN(const Bounds bounds, BoundsOf(attr));
  return reference::Tabulate(operation, AxisOf(attr), [&](int64_t index, int64_t channel) {
    const int64_t in = attr.input_quantization_axis < 0 ? 0 : channel;
    const int64_t out = attr.output_quantization_axis < 0 ? 0 : channel;
    const int32_t input_zero_point = inputs[kInputZeroPoints].GetInt(in);
    const int32_t output_zero_point = inputs[kOutputZeroPoints].GetInt(out);
    return reference::Requantize(
        reference::Centered(inputs[kData].GetInt(index), input_zero_point),
        MultiplierOf(inputs[kInputScales].GetFloat(in), inputs[kOutputScales].GetFloat(out)),
        output_zero_point, bounds);
  });
}

}  // namespace rung
