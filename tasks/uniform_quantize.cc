#include <rung/tasks/uniform_quantize.h>

#include <rung/codegen/division.h>
#include <rung/tasks/elementwise.h>
#include <rung/tasks/reference.h>
#include <rung/tasks/uniform.h>

namespace rung {
namespace {

absl::StatusOr<Bounds> BoundsOf(const UniformQuantizeAttributes& attr) {
  return OutputBounds(attr.Tout, attr.quantization_min_val, attr.quantization_max_val, "");
}

// `level` is a whole number or infinite.
I32 OffsetAndClamp(Kernel& k, F32 level, I32 zero_point, Bounds bounds, bool all_small) {
  if (all_small) {
    // The sum is exact wherever it is near the bounds.
    const F32 low = k.Uniform("low", static_cast<float>(bounds.low));
    return ToInt(Clamp(level + ToFloat(zero_point), low, k.Uniform("high", static_cast<float>(bounds.high))));
  }
  const I32 low = k.Uniform("low", bounds.low);
  const I32 high = k.Uniform("high", bounds.high);
  return Select(level < -0x1p31f, low,
                Select(level < 0x1p31f, Clamp(AddSaturating(ToInt(level), zero_point), low, high), high));
}

}  // namespace

absl::StatusOr<PartialShape> UniformQuantizeShape(const Shapes& inputs,
                                                  const UniformQuantizeAttributes& attr) {
  RUNG_RETURN_IF_ERROR(CheckInputCount(inputs.size(), 3));
  return MergeChannels(inputs[0], attr.quantization_axis, "scales", inputs[1], "zero_points", inputs[2]);
}

absl::StatusOr<GPUOperation> CreateUniformQuantize(const OperationDef& definition,
                                                   const UniformQuantizeAttributes& attr) {
  RUNG_RETURN_IF_ERROR(UniformQuantizeShape(ShapesOf(definition), attr).status());
  RUNG_RETURN_IF_ERROR(CheckInputs(
      definition,
      {{"input", Accepts::kFloat}, {"scales", Accepts::kFloat}, {"zero_points", Accepts::kInt32}}));
  RUNG_RETURN_IF_ERROR(CheckDeclaredType("Tin", attr.Tin, definition.inputs[0]));
  RUNG_RETURN_IF_ERROR(CheckScales("scales", definition.inputs[1]));
  RUNG_ASSIGN_OR_RETURN(const Bounds bounds, BoundsOf(attr));
  const bool divides = attr.scale_mode == ScaleMode::kDivide;
  const bool all_small = attr.Tout != DataType::kInt32 && AreSmall(definition.inputs[2]);

  ChannelParameters parameters = {.axis = attr.quantization_axis,
                                  .sources = {1, 2},
                                  .names = {divides ? "scale" : "inverse", "zero_point"}};
  parameters.on_host = [divides](const HostWords& given) -> HostWords {
    return {divides ? given[0] : FlushedQuotient(1.0f, given[0].AsFloat()), given[1]};
  };
  parameters.on_device = [divides](Kernel&, const KernelWords& given) -> KernelWords {
    const F32 scale = given[0].AsFloat();
    return {Select(IsValidScale(scale), divides ? scale : DivideExact(1.0f, scale), kNan), given[1]};
  };
  const auto has_inverse = [](const HostWords& given) { return given[0].AsFloat() <= 0x1p126f; };
  const bool inverse_may_vanish = !divides && !HoldsForAllChannels(definition, parameters, has_inverse);
  const auto body = [=, mode = attr.round_mode](Kernel& k, const AnyValue& x, const KernelWords& channel) {
    F32 scaled = divides ? DivideExact(F32(x), channel[0].AsFloat()) : F32(x) * channel[0].AsFloat();
    if (inverse_may_vanish)
      scaled = Select(Abs(F32(x)) == kInfinity && channel[0].AsFloat() == 0.0f, F32(x), scaled);
    return OffsetAndClamp(k, Select(IsNan(scaled), 0.0f, Round(scaled, mode)), channel[1].AsInt(), bounds,
                          all_small)
        .any();
  };
  return Elementwise(definition, {"uniform_quantize", attr.Tout, std::move(parameters), body});
}

absl::StatusOr<HostTensor> UniformQuantizeReference(const std::vector<HostTensor>& inputs,
                                                    const UniformQuantizeAttributes& attr) {
  RUNG_ASSIGN_OR_RETURN(const GPUOperation operation, CreateUniformQuantize(DefinitionOf(inputs, 0), attr));
  RUNG_ASSIGN_OR_RETURN(const Bounds bounds, BoundsOf(attr));
  return reference::Tabulate(operation, attr.quantization_axis, [&](int64_t index, int64_t channel) {
    const float x = reference::Read(inputs[0], index);
    const float scale = inputs[1].GetFloat(channel);
    const float scaled =
        attr.scale_mode == ScaleMode::kDivide ? FlushedQuotient(x, scale) : x * FlushedQuotient(1.0f, scale);
    const float level = std::isinf(x)        ? x
                        : std::isnan(scaled) ? 0.0f
                                             : reference::Round(scaled, attr.round_mode);
    if (level < -0x1p31f) return bounds.low;
    if (level >= 0x1p31f) return bounds.high;
    return std::clamp(reference::Saturate(static_cast<int64_t>(level) + inputs[2].GetInt(channel)),
                      bounds.low, bounds.high);
  });
}

}  // namespace rung
