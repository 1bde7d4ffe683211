#include <rung/tasks/normalize.h>

#include <rung/tasks/arithmetic.h>
#include <rung/tasks/fixed_point.h>
#include <rung/tasks/rescale.h>

#include <algorithm>

namespace rung {
namespace {

absl::StatusOr<GPUOperation> CreateNormalize(int32_t zero_point, const OperationDef& definition,
                                             const Shape& shape) {
  RUNG_RETURN_IF_ERROR(CheckInputs(
      definition,
      {{"values", Accepts::kByte}, {"mantissas", Accepts::kInt32}, {"exponents", Accepts::kInt32}}));
  const DataType type = definition.inputs[0].type;
  Formula formula = {.name = "normalize", .access = {Access::kInPlace}};
  const Strides strides = Strides::Broadcast(definition.inputs[1].shape, shape);
  const Reading mantissas = formula.ReadInput(definition.inputs[1], strides);
  const Reading exponents = formula.ReadInput(definition.inputs[2], strides);
  formula.body = [=](Site& site) {
    const I32 x = site.Int(0) - site.kernel().Uniform("zero_point", zero_point);
    const I32 mantissa = Bitcast<I32>(mantissas(site));
    const I32 exponent = Bitcast<I32>(exponents(site));
    const I32 scaled = type == DataType::kUint8 ? MultiplyRoundingTwice(x * 128, mantissa, exponent)
                                                : MultiplyRoundingTwice(x, mantissa, exponent + 7);
    return (Clamp(scaled, -128, 127) + (LowestOf(type) + 128)).any();
  };
  return FromFormula(definition, {type, shape}, std::move(formula));
}

void NormalizeReference(int32_t zero_point, const std::vector<HostTensor>& inputs, HostTensor& output) {
  const Strides roots = Strides::Broadcast(inputs[1].shape(), output.shape());
  const bool is_unsigned = output.type() == DataType::kUint8;
  for (int64_t i = 0; i < output.size(); ++i) {
    const int32_t x = inputs[0].GetInt(i) - zero_point;
    const int64_t row = roots.Locate(i);
    const int32_t scaled = reference::MultiplyRoundingTwice(
        is_unsigned ? x * 128 : x, {inputs[1].GetInt(row), inputs[2].GetInt(row) + (is_unsigned ? 0 : 7)});
    output.SetInt(i, std::clamp(scaled, -128, 127) + (is_unsigned ? 128 : 0));
  }
}

}  // namespace

BoundOperation InverseRootOf(RootPart part) {
  const auto part_of = [part](const auto& root) {
    return part == RootPart::kMantissa ? root.mantissa : root.exponent;
  };
  const auto create = [=](const OperationDef& definition,
                          const Shape& shape) -> absl::StatusOr<GPUOperation> {
    RUNG_RETURN_IF_ERROR(CheckInputs(definition, {{"sums", Accepts::kInt32}}));
    return FromFormula(definition, {DataType::kInt32, shape},
                       {"inverse_root", {Access::kInPlace}, [=](Site& site) {
                          return part_of(InverseRoot(site.Int(0))).any();
                        }});
  };
  const auto evaluate = [=](const std::vector<HostTensor>& inputs, HostTensor& output) {
    for (int64_t i = 0; i < output.size(); ++i)
      output.SetInt(i, part_of(reference::InverseRoot(inputs[0].GetInt(i))));
  };
  return Bind(1, {SameShape, create, evaluate});
}

BoundOperation Normalize(int32_t zero_point) {
  const auto shape = [](const Shapes& inputs) -> absl::StatusOr<PartialShape> {
    RUNG_ASSIGN_OR_RETURN(const PartialShape common, BroadcastShape(inputs));
    if (common.Merge(inputs[0]) && inputs[1].Merge(inputs[2])) return inputs[0];
    return Invalid("roots of ", inputs[1].ToString(), " and ", inputs[2].ToString(), " do not fit ",
                   inputs[0].ToString());
  };
  return Bind(3, {shape, std::bind_front(CreateNormalize, zero_point),
                  std::bind_front(NormalizeReference, zero_point)});
}

}  // namespace rung
