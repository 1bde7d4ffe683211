#include <rung/tasks/uniform_dequantize.h>

#include <rung/tasks/elementwise.h>
#include <rung/tasks/reference.h>
#include <rung/tasks/uniform.h>

namespace rung {

absl::StatusOr<PartialShape> UniformDequantizeShape(const Shapes& inputs,
                                                    const UniformDequantizeAttributes& attr) {
  RUNG_RETURN_IF_ERROR(CheckInputCount(inputs.size(), 3));
  return MergeChannels(inputs[0], attr.quantization_axis, "scales", inputs[1], "zero_points", inputs[2]);
}

absl::StatusOr<GPUOperation> CreateUniformDequantize(const OperationDef& definition,
                                                     const UniformDequantizeAttributes& attr) {
  RUNG_RETURN_IF_ERROR(UniformDequantizeShape(ShapesOf(definition), attr).status());
  RUNG_RETURN_IF_ERROR(CheckInputs(
      definition,
      {{"input", Accepts::kInteger}, {"scales", Accepts::kFloat}, {"zero_points", Accepts::kInt32}}));
  RUNG_RETURN_IF_ERROR(CheckDeclaredType("Tin", attr.Tin, definition.inputs[0]));
  RUNG_RETURN_IF_ERROR(CheckScales("scales", definition.inputs[1]));
  if (!IsFloat(attr.Tout)) return Invalid("Tout is ", NameOf(attr.Tout), "; it must be float or half");
  const DataType type = definition.inputs[0].type;
  const bool is_small = AreSmall(definition.inputs[2]);

  ChannelParameters parameters = {
      .axis = attr.quantization_axis, .sources = {1, 2}, .names = {"scale", "zero_point"}};
  parameters.on_host = [](const HostWords& given) { return given; };
  parameters.on_device = [](Kernel&, const KernelWords& given) -> KernelWords {
    return {ScaleOrNan(given[0].AsFloat()), given[1]};
  };
  const auto body = [=](Kernel&, const AnyValue& x, const KernelWords& channel) {
    return (ToFloat(Centered(I32(x), type, channel[1].AsInt(), is_small)) * channel[0].AsFloat()).any();
  };
  return Elementwise(definition, {"uniform_dequantize", attr.Tout, std::move(parameters), body});
}

absl::StatusOr<HostTensor> UniformDequantizeReference(const std::vector<HostTensor>& inputs,
                                                      const UniformDequantizeAttributes& attr) {
  RUNG_ASSIGN_OR_RETURN(const GPUOperation operation, CreateUniformDequantize(DefinitionOf(inputs, 0), attr));
  return reference::Tabulate(operation, attr.quantization_axis, [&](int64_t index, int64_t channel) {
    return static_cast<float>(reference::Centered(inputs[0].GetInt(index), inputs[2].GetInt(channel))) *
           inputs[1].GetFloat(channel);
  });
}

}  // namespace rung
