#include <rung/tasks/range_zero_point.h>

#include <rung/codegen/division.h>
#include <rung/codegen/float_primitives.h>
#include <rung/tasks/arithmetic.h>
#include <rung/tasks/reference.h>

namespace rung {
namespace {

// 127 - high / (2 * high / 255) in float64 is -0.5, which rounds to -1, unless the scale was rounded up by so
// much that the quotient falls an ulp short. The bits that the scale loses are a remainder by 255.
I32 SymmetricZeroPoint(F32 high) {
  const U32 significand = Bitcast<U32>(SignificandOf(high));
  const U32 shift = Select(significand < 255 << 16, U32(5), U32(4));
  const U32 remainder = (significand << shift) - (significand << shift) / 255 * 255;
  return Select(remainder >= 128 && ((255 - remainder) * 255 << (14 - shift)) > significand, I32(0), I32(-1));
}

AnyValue ZeroPoint(Site& site) {
  const F32 low = site.Float(0);
  const F32 high = site.Float(1);
  const F32 level = RoundHalfAway(-128.0f - DivideExact(low, Canonical(DivideExact(high - low, 255.0f))));
  return Select(low == -high && high > 0.0f, SymmetricZeroPoint(high),
                ToInt(ClampNanToMin(level, -128.0f, 127.0f)))
      .any();
}

void ZeroPointReference(const std::vector<HostTensor>& inputs, HostTensor& output) {
  for (int64_t i = 0; i < output.size(); ++i) {
    const float low = reference::Read(inputs[0], i);
    const float high = reference::Read(inputs[1], i);
    const double level = low == -high && high > 0
                             ? 127 - high / (2.0 * high / 255)
                             : -128 - FlushedQuotient(low, FlushedQuotient(high - low, 255));
    output.SetInt(
        i, std::isnan(level) ? -128 : static_cast<int32_t>(std::clamp(std::round(level), -128.0, 127.0)));
  }
}

}  // namespace

BoundOperation RangeZeroPoint() {
  const auto create = [](const OperationDef& definition, const Shape& shape) -> absl::StatusOr<GPUOperation> {
    const TensorDef end = {DataType::kFloat32, shape};
    if (TensorDef(definition.inputs[0]) != end || TensorDef(definition.inputs[1]) != end)
      return Invalid("both ends must be ", end.ToString());
    return FromFormula(definition, {DataType::kInt32, shape},
                       {"zero_point", {Access::kInPlace, Access::kInPlace}, ZeroPoint});
  };
  return Bind(2, {SameShape, create, ZeroPointReference});
}

}  // namespace rung
