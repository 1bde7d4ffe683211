#include <rung/tasks/quantize_and_dequantize.h>

#include <rung/tasks/elementwise.h>
#include <rung/tasks/reference.h>

namespace rung {

absl::StatusOr<PartialShape> QuantizeAndDequantizeShape(const Shapes& inputs,
                                                        const QuantizeAndDequantizeAttributes& attr) {
  RUNG_RETURN_IF_ERROR(CheckInputCount(inputs.size(), 1));
  if (!std::isfinite(attr.min) || !std::isfinite(attr.max) || attr.min > attr.max) {
    return Invalid("min is ", attr.min, " and max is ", attr.max, "; they must be finite, with min <= max");
  }
  RUNG_RETURN_IF_ERROR(CheckScale("scale", attr.scale));
  return inputs[0];
}

absl::StatusOr<GPUOperation> CreateQuantizeAndDequantize(const OperationDef& definition,
                                                         const QuantizeAndDequantizeAttributes& attr) {
  RUNG_RETURN_IF_ERROR(QuantizeAndDequantizeShape(ShapesOf(definition), attr).status());
  return Elementwise(definition, "quantize_and_dequantize", [attr](Kernel& k, F32 x) {
    const F32 min = k.Uniform("min", FlushDenormal(attr.min));
    const F32 max = k.Uniform("max", FlushDenormal(attr.max));
    const F32 scale = k.Uniform("scale", attr.scale);
    const F32 inverse = k.Uniform("inverse", FlushedQuotient(1.0f, attr.scale));
    return RoundHalfAway(FlushDenormal(ClampNanToMin(x, min, max) - min) * inverse) * scale + min;
  });
}

absl::StatusOr<HostTensor> QuantizeAndDequantizeReference(const std::vector<HostTensor>& inputs,
                                                          const QuantizeAndDequantizeAttributes& attr) {
  RUNG_ASSIGN_OR_RETURN(const GPUOperation operation,
                        CreateQuantizeAndDequantize(DefinitionOf(inputs, 0), attr));
  const float min = FlushDenormal(attr.min);
  const float max = FlushDenormal(attr.max);
  const float inverse = FlushedQuotient(1.0f, attr.scale);
  return reference::Tabulate(operation, -1, [&](int64_t index, int64_t) {
    const float x = reference::Read(inputs[0], index);
    const float raised = min < x ? x : min;
    const float clamped = raised < max ? raised : max;
    return std::round(FlushDenormal(clamped - min) * inverse) * attr.scale + min;
  });
}

}  // namespace rung
