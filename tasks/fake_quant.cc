#include <rung/tasks/fake_quant.h>

#include <rung/codegen/division.h>
#include <rung/quant/ranges.h>
#include <rung/tasks/elementwise.h>
#include <rung/tasks/reference.h>

namespace rung {
namespace {

enum class Scaling { kMultiply, kDivide };

absl::Status CheckBits(int num_bits) {
  return num_bits >= 2 && num_bits <= 16 ? absl::OkStatus()
                                         : Invalid("num_bits is ", num_bits, "; it must be from 2 to 16");
}

HostWords AsWords(const NudgedRange& range) {
  return {range.min, range.max, range.scale, range.inverse_scale, range.zero_level};
}

// NudgeRange, for ends that only the device knows.
KernelWords NudgeOnDevice(Kernel& k, F32 min, F32 max, Levels levels) {
  const F32 first = k.Uniform("first_level", levels.first);
  const F32 last = k.Uniform("last_level", levels.last);
  const F32 width = FlushDenormal(max - min);
  const F32 scale = DivideExact(width, last - first);
  const F32 inverse = DivideExact(last - first, width);
  const F32 zero = RoundHalfAway(ClampKeepingNan(first - DivideExact(min, scale), first, last));
  const F32 low = (first - zero) * scale;
  const Bool is_zero = (Bitcast<U32>(min) | Bitcast<U32>(max)) == 0;
  return {Select(is_zero, 0.0f, low), Select(is_zero, 0.0f, (last - zero) * scale),
          Select(is_zero, 1.0f, scale), Select(is_zero, 1.0f, inverse),
          Select(is_zero, 0.0f, RoundHalfUp(-low * inverse))};
}

absl::StatusOr<GPUOperation> CreateFakeQuant(const OperationDef& definition, ChannelParameters range,
                                             Scaling scaling) {
  range.names = {"min", "max", "scale", "inverse", "zero_level"};
  const auto body = [scaling](Kernel&, const AnyValue& x, const KernelWords& nudged) {
    const F32 min = nudged[0].AsFloat();
    const F32 max = nudged[1].AsFloat();
    const F32 scale = nudged[2].AsFloat();
    // A range of one point takes NaN there too.
    const F32 shifted = Select(min == max, 0.0f, FlushDenormal(ClampKeepingNan(F32(x), min, max) - min));
    const F32 steps =
        scaling == Scaling::kDivide ? DivideExact(shifted, scale) : shifted * nudged[3].AsFloat();
    return (RoundHalfUp(steps - nudged[4].AsFloat()) * scale).any();
  };
  return Elementwise(definition, {"fake_quant", definition.inputs[0].type, std::move(range), body});
}

absl::StatusOr<GPUOperation> CreateWithRangeInputs(const OperationDef& definition,
                                                   const FakeQuantAttributes& attr, int axis,
                                                   Scaling scaling) {
  RUNG_RETURN_IF_ERROR(CheckInputs(
      definition, {{"inputs", Accepts::kFloat}, {"min", Accepts::kFloat}, {"max", Accepts::kFloat}}));
  const Levels levels = FakeQuantLevels(attr.num_bits, attr.narrow_range);
  return CreateFakeQuant(definition,
                         {.axis = axis,
                          .sources = {1, 2},
                          .on_host =
                              [levels](const HostWords& ends) {
                                return AsWords(NudgeRange(ends[0].AsFloat(), ends[1].AsFloat(), levels));
                              },
                          .on_device =
                              [levels](Kernel& k, const KernelWords& ends) {
                                return NudgeOnDevice(k, ends[0].AsFloat(), ends[1].AsFloat(), levels);
                              }},
                         scaling);
}

absl::StatusOr<HostTensor> Reference(const GPUOperation& operation, const HostTensor& input, int axis,
                                     const std::vector<NudgedRange>& ranges, Scaling scaling) {
  return reference::Tabulate(operation, axis, [&](int64_t index, int64_t channel) {
    const NudgedRange& range = ranges[channel];
    const float clamped = range.min == range.max
                              ? range.min
                              : reference::Clamp(reference::Read(input, index), range.min, range.max);
    const float shifted = FlushDenormal(clamped - range.min);
    const float steps =
        scaling == Scaling::kDivide ? FlushedQuotient(shifted, range.scale) : shifted * range.inverse_scale;
    return std::floor(steps - range.zero_level + 0.5f) * range.scale;
  });
}

std::vector<NudgedRange> RangesOf(const std::vector<HostTensor>& inputs, const FakeQuantAttributes& attr) {
  std::vector<NudgedRange> ranges(inputs[1].size());
  const Levels levels = FakeQuantLevels(attr.num_bits, attr.narrow_range);
  for (int64_t i = 0; i < std::ssize(ranges); ++i)
    ranges[i] = NudgeRange(inputs[1].GetFloat(i), inputs[2].GetFloat(i), levels);
  return ranges;
}

NudgedRange RangeOf(const FakeQuantArgsAttributes& attr) {
  return NudgeRange(attr.min, attr.max, FakeQuantLevels(attr.num_bits, attr.narrow_range));
}

}  // namespace

absl::StatusOr<PartialShape> FakeQuantWithMinMaxArgsShape(const Shapes& inputs,
                                                          const FakeQuantArgsAttributes& attr) {
  RUNG_RETURN_IF_ERROR(CheckInputCount(inputs.size(), 1));
  RUNG_RETURN_IF_ERROR(CheckBits(attr.num_bits));
  if (!(FlushDenormal(attr.min) < FlushDenormal(attr.max)))
    return Invalid("min (", attr.min, ") must be less than max (", attr.max, ")");
  return inputs[0];
}

absl::StatusOr<GPUOperation> CreateFakeQuantWithMinMaxArgs(const OperationDef& definition,
                                                           const FakeQuantArgsAttributes& attr) {
  RUNG_RETURN_IF_ERROR(FakeQuantWithMinMaxArgsShape(ShapesOf(definition), attr).status());
  RUNG_RETURN_IF_ERROR(CheckInputs(definition, {{"inputs", Accepts::kFloat}}));
  return CreateFakeQuant(definition, {.on_host = [attr](const HostWords&) { return AsWords(RangeOf(attr)); }},
                         Scaling::kMultiply);
}

absl::StatusOr<HostTensor> FakeQuantWithMinMaxArgsReference(const std::vector<HostTensor>& inputs,
                                                            const FakeQuantArgsAttributes& attr) {
  RUNG_ASSIGN_OR_RETURN(const GPUOperation operation,
                        CreateFakeQuantWithMinMaxArgs(DefinitionOf(inputs, 0), attr));
  return Reference(operation, inputs[0], -1, {RangeOf(attr)}, Scaling::kMultiply);
}

absl::StatusOr<PartialShape> FakeQuantWithMinMaxVarsShape(const Shapes& inputs,
                                                          const FakeQuantAttributes& attr) {
  RUNG_RETURN_IF_ERROR(CheckInputCount(inputs.size(), 3));
  RUNG_RETURN_IF_ERROR(CheckBits(attr.num_bits));
  return MergeChannels(inputs[0], -1, "min", inputs[1], "max", inputs[2]);
}

absl::StatusOr<GPUOperation> CreateFakeQuantWithMinMaxVars(const OperationDef& definition,
                                                           const FakeQuantAttributes& attr) {
  RUNG_RETURN_IF_ERROR(FakeQuantWithMinMaxVarsShape(ShapesOf(definition), attr).status());
  return CreateWithRangeInputs(definition, attr, -1, Scaling::kDivide);
}

absl::StatusOr<HostTensor> FakeQuantWithMinMaxVarsReference(const std::vector<HostTensor>& inputs,
                                                            const FakeQuantAttributes& attr) {
  RUNG_ASSIGN_OR_RETURN(const GPUOperation operation,
                        CreateFakeQuantWithMinMaxVars(DefinitionOf(inputs, 0), attr));
  return Reference(operation, inputs[0], -1, RangesOf(inputs, attr), Scaling::kDivide);
}

absl::StatusOr<PartialShape> FakeQuantWithMinMaxVarsPerChannelShape(const Shapes& inputs,
                                                                    const FakeQuantAttributes& attr) {
  RUNG_RETURN_IF_ERROR(CheckInputCount(inputs.size(), 3));
  RUNG_RETURN_IF_ERROR(CheckBits(attr.num_bits));
  if (inputs[0].has_rank() && inputs[0].rank() == 0)
    return Invalid("inputs has rank 0, and so no last axis for the channels");
  // With an unknown rank, any axis checks the two vectors against each other.
  return MergeChannels(inputs[0], inputs[0].has_rank() ? inputs[0].rank() - 1 : 0, "min", inputs[1], "max",
                       inputs[2]);
}

absl::StatusOr<GPUOperation> CreateFakeQuantWithMinMaxVarsPerChannel(const OperationDef& definition,
                                                                     const FakeQuantAttributes& attr) {
  RUNG_ASSIGN_OR_RETURN(const PartialShape shape,
                        FakeQuantWithMinMaxVarsPerChannelShape(ShapesOf(definition), attr));
  return CreateWithRangeInputs(definition, attr, shape.rank() - 1, Scaling::kMultiply);
}

absl::StatusOr<HostTensor> FakeQuantWithMinMaxVarsPerChannelReference(const std::vector<HostTensor>& inputs,
                                                                      const FakeQuantAttributes& attr) {
  RUNG_ASSIGN_OR_RETURN(const GPUOperation operation,
                        CreateFakeQuantWithMinMaxVarsPerChannel(DefinitionOf(inputs, 0), attr));
  return Reference(operation, inputs[0], inputs[0].shape().rank() - 1, RangesOf(inputs, attr),
                   Scaling::kMultiply);
}

}  // namespace rung
