#include <rung/tasks/quantize_by_factor.h>

#include <rung/codegen/float_primitives.h>
#include <rung/tasks/arithmetic.h>
#include <rung/tasks/reference.h>

namespace rung {

BoundOperation QuantizeByFactor(const QuantizeByFactorAttributes& attr) {
  const auto lowest = static_cast<float>(attr.lowest);
  const auto highest = static_cast<float>(attr.highest);
  const auto body = [=](Site& site) {
    Kernel& k = site.kernel();
    const F32 x = site.Float(0);
    const F32 level = Round(x * k.Uniform("factor", attr.factor), attr.round_mode);
    return Select(IsNan(x), 0,
                  ToInt(ClampNanToMin(level, k.Uniform("lowest", lowest), k.Uniform("highest", highest))))
        .any();
  };
  const auto create = [=](const OperationDef& definition,
                          const Shape& shape) -> absl::StatusOr<GPUOperation> {
    RUNG_RETURN_IF_ERROR(CheckInputs(definition, {{"the operand", Accepts::kFloat}}));
    RUNG_RETURN_IF_ERROR(CheckScale("the scale", attr.factor));
    return FromFormula(definition, {attr.type, shape}, {"quantize", {Access::kInPlace}, body});
  };
  const auto reference = [=](const std::vector<HostTensor>& inputs, HostTensor& output) {
    for (int64_t i = 0, count = output.size(); i < count; ++i) {
      const float level = reference::Round(reference::Read(inputs[0], i) * attr.factor, attr.round_mode);
      if (!std::isnan(level)) output.SetInt(i, static_cast<int32_t>(std::clamp(level, lowest, highest)));
    }
  };
  return Bind(1, {SameShape, create, reference});
}

BoundOperation DequantizeByFactor(float factor, DataType type) {
  const auto body = [=](Site& site) {
    return (ToFloat(site.Int(0)) * site.kernel().Uniform("factor", factor)).any();
  };
  const auto create = [=](const OperationDef& definition,
                          const Shape& shape) -> absl::StatusOr<GPUOperation> {
    RUNG_RETURN_IF_ERROR(CheckInputs(definition, {{"the operand", Accepts::kInteger}}));
    RUNG_RETURN_IF_ERROR(CheckScale("the scale", factor));
    if (!IsFloat(type)) return Invalid("the result is ", NameOf(type), "; it must be a float");
    return FromFormula(definition, {type, shape}, {"dequantize", {Access::kInPlace}, body});
  };
  const auto reference = [=](const std::vector<HostTensor>& inputs, HostTensor& output) {
    for (int64_t i = 0, count = output.size(); i < count; ++i)
      reference::Write(output, i, static_cast<float>(inputs[0].GetInt(i)) * factor);
  };
  return Bind(1, {SameShape, create, reference});
}

}  // namespace rung
