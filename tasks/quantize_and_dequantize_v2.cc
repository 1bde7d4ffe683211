#include <rung/tasks/quantize_and_dequantize_v2.h>

#include <rung/codegen/division.h>
#include <rung/quant/ranges.h>
#include <rung/tasks/elementwise.h>
#include <rung/tasks/reference.h>

namespace rung {
namespace {

using V2 = QuantizeAndDequantizeV2Attributes;
using V3 = QuantizeAndDequantizeV3Attributes;

constexpr int kBitsInput = 3;

V2 AsV2(const V3& attr, int num_bits = V2().num_bits) {
  return {attr.signed_input,      num_bits,          attr.range_given,
          RoundMode::kHalfToEven, attr.narrow_range, attr.axis};
}

int MostBits(const V2& attr) { return attr.signed_input ? 61 : 62; }

absl::Status CheckBits(const V2& attr) {
  if (attr.num_bits >= 1 && attr.num_bits <= MostBits(attr)) return absl::OkStatus();
  return Invalid("num_bits is ", attr.num_bits, "; it must be from 1 to ", MostBits(attr));
}

absl::Status CheckEnds(const OperationDef& definition, const V2& attr) {
  const std::optional<HostTensor>& min = definition.inputs[1].constant;
  const std::optional<HostTensor>& max = definition.inputs[2].constant;
  if (!attr.range_given || attr.axis >= 0 || !min || !max) return absl::OkStatus();
  if (FlushDenormal(min->GetFloat(0)) <= FlushDenormal(max->GetFloat(0))) return absl::OkStatus();
  return Invalid("input_min (", min->GetFloat(0), ") must not be above input_max (", max->GetFloat(0), ")");
}

ZeroCenteredRange RangeOf(float min, float max, const V2& attr) {
  return CenterRangeOnZero(min, max,
                           QuantizeAndDequantizeLevels(attr.num_bits, attr.signed_input, attr.narrow_range));
}

// RangeOf, for ends or a number of bits that only the device knows.
KernelWords RangeOnDevice(F32 min, F32 max, I32 num_bits, const V2& attr) {
  const I32 bits = Clamp(num_bits, 1, MostBits(attr));
  // A power of two less 1 rounds as the integer would.
  const F32 count = Bitcast<F32>((bits + (attr.signed_input ? 126 : 127)) << 23);
  const F32 last = count - 1.0f;
  const F32 first = attr.signed_input ? (attr.narrow_range ? 1.0f : 0.0f) - count
                                      : Opaque(count.kernel().Constant(F32(0.0f)));
  const auto multiplier_for = [](F32 level, F32 end) {
    return Select(level * end > 0.0f, DivideExact(level, end), FLT_MAX);
  };
  const F32 from_min = multiplier_for(first, min);
  const F32 from_max = multiplier_for(last, max);
  const Bool keeps_min = from_min < from_max;
  const F32 step = DivideExact(Select(keeps_min, min, max), Select(keeps_min, first, last));
  return {Select(keeps_min, min, first * step), Select(keeps_min, last * step, max),
          Select(keeps_min, from_min, from_max), Select(bits == num_bits, step, kNan)};
}

absl::StatusOr<GPUOperation> Create(const OperationDef& definition, const V2& attr, bool bits_are_input) {
  RUNG_RETURN_IF_ERROR(CheckEnds(definition, attr));
  ChannelParameters range = {
      .axis = attr.axis, .from_data_range = !attr.range_given, .names = {"min", "max", "multiplier", "step"}};
  if (attr.range_given) range.sources = {1, 2};
  if (bits_are_input) range.sources.push_back(kBitsInput);
  range.on_host = [attr](const HostWords& ends) -> HostWords {
    const ZeroCenteredRange centered = RangeOf(ends[0].AsFloat(), ends[1].AsFloat(), attr);
    return {centered.min, centered.max, centered.multiplier, centered.step};
  };
  range.on_device = [attr, bits_are_input](Kernel& k, const KernelWords& sources) {
    const I32 bits = bits_are_input ? sources[2].AsInt() : k.Uniform("num_bits", attr.num_bits);
    return RangeOnDevice(sources[0].AsFloat(), sources[1].AsFloat(), bits, attr);
  };
  const auto body = [attr](Kernel&, const AnyValue& x, const KernelWords& centered) {
    const F32 clamped =
        attr.range_given ? ClampKeepingNan(F32(x), centered[0].AsFloat(), centered[1].AsFloat()) : F32(x);
    return (Round(clamped * centered[2].AsFloat(), attr.round_mode) * centered[3].AsFloat()).any();
  };
  return Elementwise(definition,
                     {"quantize_and_dequantize_v2", definition.inputs[0].type, std::move(range), body});
}

absl::StatusOr<HostTensor> Reference(const GPUOperation& operation, const std::vector<HostTensor>& inputs,
                                     const V2& attr) {
  const HostTensor& input = inputs[0];
  const int64_t channels = input.size() == 0 ? 0 : input.shape().SplitAt(attr.axis).channels;
  std::vector<ZeroCenteredRange> ranges(channels, {.min = kInfinity, .max = -kInfinity});
  if (!attr.range_given) {
    reference::ForEachElement(input.shape(), attr.axis, [&](int64_t index, int64_t channel) {
      const float x = input.GetFloat(index);
      if (x < ranges[channel].min) ranges[channel].min = x;
      if (x > ranges[channel].max) ranges[channel].max = x;
    });
  }
  for (int64_t c = 0; c < channels; ++c) {
    ranges[c] = attr.range_given ? RangeOf(inputs[1].GetFloat(c), inputs[2].GetFloat(c), attr)
                                 : RangeOf(ranges[c].min, ranges[c].max, attr);
  }
  return reference::Tabulate(operation, attr.axis, [&](int64_t index, int64_t channel) {
    const ZeroCenteredRange& range = ranges[channel];
    const float x = reference::Read(input, index);
    const float clamped = attr.range_given ? reference::Clamp(x, range.min, range.max) : x;
    return reference::Round(clamped * range.multiplier, attr.round_mode) * range.step;
  });
}

}  // namespace

absl::StatusOr<PartialShape> QuantizeAndDequantizeV2Shape(const Shapes& inputs, const V2& attr) {
  RUNG_RETURN_IF_ERROR(CheckInputCount(inputs.size(), 3));
  RUNG_RETURN_IF_ERROR(CheckBits(attr));
  if (attr.round_mode == RoundMode::kHalfAwayFromZero)
    return Invalid("round_mode must be HALF_TO_EVEN or HALF_UP");
  if (attr.range_given)
    return MergeChannels(inputs[0], attr.axis, "input_min", inputs[1], "input_max", inputs[2]);
  RUNG_RETURN_IF_ERROR(CheckAxis(inputs[0], attr.axis));
  return inputs[0];
}

absl::StatusOr<GPUOperation> CreateQuantizeAndDequantizeV2(const OperationDef& definition, const V2& attr) {
  RUNG_RETURN_IF_ERROR(QuantizeAndDequantizeV2Shape(ShapesOf(definition), attr).status());
  const Accepts ends = attr.range_given ? Accepts::kFloat : Accepts::kAnything;
  RUNG_RETURN_IF_ERROR(
      CheckInputs(definition, {{"input", Accepts::kFloat}, {"input_min", ends}, {"input_max", ends}}));
  return Create(definition, attr, false);
}

absl::StatusOr<HostTensor> QuantizeAndDequantizeV2Reference(const std::vector<HostTensor>& inputs,
                                                            const V2& attr) {
  RUNG_ASSIGN_OR_RETURN(const GPUOperation operation,
                        CreateQuantizeAndDequantizeV2(DefinitionOf(inputs, 0), attr));
  return Reference(operation, inputs, attr);
}

absl::StatusOr<PartialShape> QuantizeAndDequantizeV3Shape(const Shapes& inputs, const V3& attr) {
  RUNG_RETURN_IF_ERROR(CheckInputCount(inputs.size(), 4));
  const PartialShape scalar = Shape();
  if (!scalar.Merge(inputs[kBitsInput]))
    return Invalid("num_bits has shape ", inputs[kBitsInput].ToString(), "; it must be a scalar, of rank 0");
  // Per tensor, V3 also takes its ends as vectors of one element.
  const auto end = [&](const PartialShape& shape) {
    return attr.axis < 0 && shape.Merge(PartialShape({1})) ? scalar : shape;
  };
  return QuantizeAndDequantizeV2Shape({inputs[0], end(inputs[1]), end(inputs[2])}, AsV2(attr));
}

absl::StatusOr<GPUOperation> CreateQuantizeAndDequantizeV3(const OperationDef& definition, const V3& attr) {
  RUNG_RETURN_IF_ERROR(QuantizeAndDequantizeV3Shape(ShapesOf(definition), attr).status());
  const Accepts ends = attr.range_given ? Accepts::kFloat : Accepts::kAnything;
  RUNG_RETURN_IF_ERROR(CheckInputs(
      definition,
      {{"input", Accepts::kFloat}, {"input_min", ends}, {"input_max", ends}, {"num_bits", Accepts::kInt32}}));
  const std::optional<HostTensor>& bits = definition.inputs[kBitsInput].constant;
  const V2 settings = bits ? AsV2(attr, bits->GetInt(0)) : AsV2(attr);
  RUNG_RETURN_IF_ERROR(CheckBits(settings));
  return Create(definition, settings, !bits);
}

absl::StatusOr<HostTensor> QuantizeAndDequantizeV3Reference(const std::vector<HostTensor>& inputs,
                                                            const V3& attr) {
  RUNG_ASSIGN_OR_RETURN(const GPUOperation operation,
                        CreateQuantizeAndDequantizeV3(DefinitionOf(inputs, 0), attr));
  return Reference(operation, inputs, AsV2(attr, inputs[kBitsInput].GetInt(0)));
}

}  // namespace rung
