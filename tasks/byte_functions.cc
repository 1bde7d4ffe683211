#include <rung/tasks/byte_functions.h>

#include <rung/codegen/division.h>
#include <rung/codegen/float_primitives.h>
#include <rung/tasks/arithmetic.h>
#include <rung/tasks/reference.h>
#include <rung/tasks/rescale.h>

#include <algorithm>

namespace rung {
namespace {

// The c for which entry i is i + c, clamped to the first and last entries.
std::optional<int32_t> OffsetOf(const ByteTable& table) {
  const int rise = static_cast<int>(
      std::ranges::find_if(table, [&](int32_t entry) { return entry != table[0]; }) - table.begin());
  const int32_t offset = table[0] + 1 - rise;
  for (int i = 0; i < 256; ++i) {
    if (table[i] != std::max(std::min(i + offset, table[255]), table[0])) return std::nullopt;
  }
  return offset;
}

absl::StatusOr<Formula> LookUpFormula(const ByteTable& table, DataType input, DataType output) {
  const int32_t least = LowestOf(input);
  if (const std::optional<int32_t> offset = OffsetOf(table)) {
    return Formula{
        "offset", {Access::kInPlace}, [add = *offset - least, low = table[0], high = table[255]](Site& site) {
          Kernel& k = site.kernel();
          return Clamp(site.Int(0) + k.Uniform("offset", add), k.Uniform("low", low), k.Uniform("high", high))
              .any();
        }};
  }
  RUNG_ASSIGN_OR_RETURN(const HostTensor entries,
                        HostTensor::FromInts({256}, {table.begin(), table.end()}, output));
  return Formula{
      "look_up",
      {Access::kInPlace},
      [least](Site& site) { return site.Int(1, Positions{Bitcast<U32>(site.Int(0) - least)}).any(); },
      {entries}};
}

}  // namespace

BoundOperation LookUp(const ByteTable& table, DataType output) {
  const auto create = [=](const OperationDef& definition,
                          const Shape& shape) -> absl::StatusOr<GPUOperation> {
    RUNG_RETURN_IF_ERROR(CheckInputs(definition, {{"input", Accepts::kByte}}));
    RUNG_ASSIGN_OR_RETURN(Formula formula, LookUpFormula(table, definition.inputs[0].type, output));
    return FromFormula(definition, {output, shape}, std::move(formula));
  };
  const auto evaluate = [=](const std::vector<HostTensor>& inputs, HostTensor& result) {
    const int32_t least = LowestOf(inputs[0].type());
    for (int64_t i = 0; i < result.size(); ++i) result.SetInt(i, table[inputs[0].GetInt(i) - least]);
  };
  return Bind(1, {SameShape, create, evaluate});
}

BoundOperation QuantizeHalfAway(float scale, int32_t zero_point, DataType output) {
  const auto low = static_cast<float>(LowestOf(output) - zero_point);
  const auto high = static_cast<float>(HighestOf(output) - zero_point);
  const auto body = [=](Site& site) {
    Kernel& k = site.kernel();
    const F32 quotient = DivideExact(site.Float(0), k.Uniform("scale", scale));
    const F32 level = RoundHalfAway(ClampNanToMin(quotient, k.Uniform("low", low), k.Uniform("high", high)));
    return (ToInt(level) + k.Uniform("zero_point", zero_point)).any();
  };
  const auto create = [=](const OperationDef& definition,
                          const Shape& shape) -> absl::StatusOr<GPUOperation> {
    RUNG_RETURN_IF_ERROR(CheckInputs(definition, {{"input", Accepts::kFloat}}));
    RUNG_RETURN_IF_ERROR(CheckScale("scale", scale));
    return FromFormula(definition, {output, shape}, {"quantize", {Access::kInPlace}, body});
  };
  const auto evaluate = [=](const std::vector<HostTensor>& inputs, HostTensor& result) {
    for (int64_t i = 0; i < result.size(); ++i) {
      const float level = std::round(reference::Read(inputs[0], i) / scale);
      result.SetInt(i, static_cast<int32_t>(std::fmin(std::fmax(level, low), high)) + zero_point);
    }
  };
  return Bind(1, {SameShape, create, evaluate});
}

BoundOperation RescaleSum(int32_t offset, FixedPointMultiplier multiplier, int32_t zero_point,
                          DataType output) {
  const int32_t low = LowestOf(output) - zero_point;
  const int32_t high = HighestOf(output) - zero_point;
  const auto body = [=](Site& site) {
    Kernel& k = site.kernel();
    const I32 scaled = MultiplyRoundingTwice(site.Int(0) - k.Uniform("offset", offset),
                                             k.Uniform("mantissa", multiplier.mantissa),
                                             k.Uniform("exponent", multiplier.exponent));
    return (Clamp(scaled, k.Uniform("low", low), k.Uniform("high", high)) +
            k.Uniform("zero_point", zero_point))
        .any();
  };
  const auto create = [=](const OperationDef& definition,
                          const Shape& shape) -> absl::StatusOr<GPUOperation> {
    RUNG_RETURN_IF_ERROR(CheckInputs(definition, {{"sum", Accepts::kInt32}}));
    return FromFormula(definition, {output, shape}, {"rescale_sum", {Access::kInPlace}, body});
  };
  const auto evaluate = [=](const std::vector<HostTensor>& inputs, HostTensor& result) {
    for (int64_t i = 0; i < result.size(); ++i) {
      const int32_t scaled = reference::MultiplyRoundingTwice(inputs[0].GetInt(i) - offset, multiplier);
      result.SetInt(i, std::clamp(scaled, low, high) + zero_point);
    }
  };
  return Bind(1, {SameShape, create, evaluate});
}

}  // namespace rung
