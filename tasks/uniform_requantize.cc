#include <rung/tasks/uniform_requantize.h>

#include <rung/quant/multiplier.h>
#include <rung/tasks/elementwise.h>
#include <rung/tasks/reference.h>
#include <rung/tasks/uniform.h>

namespace rung {
namespace {

enum Input { kData, kInputScales, kInputZeroPoints, kOutputScales, kOutputZeroPoints };

// Within these, MultiplySmall's products and shifts fit 32 bits.
constexpr int32_t kSmallZeroPoint = 1 << 14;
constexpr int32_t kSmallExponent = 14;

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

std::vector<FixedPointMultiplier> MultipliersOf(const HostTensor& input_scales,
                                                const HostTensor& output_scales) {
  const int64_t inputs = input_scales.size();
  const int64_t outputs = output_scales.size();
  std::vector<FixedPointMultiplier> multipliers(inputs == 1 ? outputs : inputs);
  for (int64_t c = 0; c < std::ssize(multipliers); ++c) {
    multipliers[c] = MultiplierOf(input_scales.GetFloat(c % inputs), output_scales.GetFloat(c % outputs));
  }
  return multipliers;
}

// Whether the host knows that MultiplySmall applies, as it does to all usual 8-bit data.
bool IsSmall(const OperationDef& definition) {
  const std::vector<Operand>& inputs = definition.inputs;
  if (BitsOf(inputs[kData].type) > 8 || !inputs[kInputScales].constant || !inputs[kOutputScales].constant ||
      !AreSmall(inputs[kInputZeroPoints], kSmallZeroPoint) ||
      !AreSmall(inputs[kOutputZeroPoints], kSmallZeroPoint)) {
    return false;
  }
  const std::vector<FixedPointMultiplier> multipliers =
      MultipliersOf(*inputs[kInputScales].constant, *inputs[kOutputScales].constant);
  return std::all_of(multipliers.begin(), multipliers.end(),
                     [](auto& m) { return m.exponent <= kSmallExponent; });
}

// MultiplierOf, by long division of the significands. Gives the mantissa and the exponent.
std::pair<I32, I32> MultiplierOnDevice(Kernel& k, F32 input_scale, F32 output_scale) {
  const auto significand = [](F32 x) { return (Bitcast<I32>(x) & 0x7fffff) | 0x800000; };
  const I32 numerator = significand(input_scale);
  const I32 divisor = significand(output_scale);
  const Variable<int32_t> remainder = k.Declare(Select(numerator < divisor, numerator << 1, numerator));
  const Variable<int32_t> quotient = k.Declare(I32(0));
  k.For(0, 31, 1, [&](U32) {
    const I32 rest = remainder.Get();
    quotient.Set((quotient.Get() << 1) + Select(rest >= divisor, I32(1), I32(0)));
    remainder.Set(Select(rest >= divisor, rest - divisor, rest) << 1);
  });
  // A float64 quotient has 22 more bits, so a remainder within 2^-23 of a half is first rounded to the half.
  const I32 mantissa = quotient.Get() + Select(divisor - remainder.Get() <= divisor >> 22, I32(1), I32(0));
  const I32 exponent = ((Bitcast<I32>(Abs(input_scale)) - Bitcast<I32>(Abs(output_scale))) >> 23) + 1;
  const Bool vanishes = exponent < -31 || !IsValidScale(input_scale) || !IsValidScale(output_scale);
  return {Select(vanishes, 0, Select(exponent > 30, INT32_MAX, mantissa)), Clamp(exponent, -31, 30)};
}

// (x * mantissa + 2^(shift - 1)) >> shift, limited to int32, for a shift from 1 to 62.
I32 MultiplyWide(I32 x, I32 mantissa, I32 shift) {
  const U32 low = Bitcast<U32>(x) * Bitcast<U32>(mantissa);
  const I32 high =
      Bitcast<I32>(MultiplyHigh(Bitcast<U32>(x), Bitcast<U32>(mantissa))) - ((x >> 31) & mantissa);
  const I32 half_bit = (shift - 1) & 31;
  const U32 low_sum = low + (1 << Bitcast<U32>(half_bit));
  const I32 high_sum = high + Select(low_sum < low, I32(1), I32(0));
  const I32 shifted = Bitcast<I32>((Bitcast<U32>(high_sum) << Bitcast<U32>(31 - half_bit)) |
                                   (low_sum >> 1 >> Bitcast<U32>(half_bit)));
  const I32 sign = high_sum >> 31;
  return Select(shift > 32, ((high >> half_bit) + 1) >> 1,
                Select(high_sum >> half_bit == sign, shifted, sign ^ INT32_MAX));
}

// The same for |x| < 2^15 and a shift from 17 to 47, which is given less 16.
I32 MultiplySmall(I32 x, I32 mantissa, I32 shift_less_16) {
  return (x * (mantissa >> 16) + (x * (mantissa & 0xffff) >> 16) + (1 << (shift_less_16 - 1))) >>
         shift_less_16;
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
  RUNG_RETURN_IF_ERROR(CheckDeclaredType(attr.Tin, definition.inputs[kData]));
  RUNG_RETURN_IF_ERROR(CheckScales("input_scales", definition.inputs[kInputScales]));
  RUNG_RETURN_IF_ERROR(CheckScales("output_scales", definition.inputs[kOutputScales]));
  RUNG_ASSIGN_OR_RETURN(const Bounds bounds, BoundsOf(attr));
  const DataType type = definition.inputs[kData].type;
  const bool is_small = IsSmall(definition);

  ChannelParameters parameters = {
      .axis = AxisOf(attr),
      .sources = {kInputScales, kOutputScales, kInputZeroPoints, kOutputZeroPoints},
      .names = {"mantissa", "shift", "input_zero_point", "output_zero_point"}};
  parameters.on_host = [is_small](const HostWords& given) -> HostWords {
    const auto [mantissa, exponent] = MultiplierOf(given[0].AsFloat(), given[1].AsFloat());
    // Below 2^-16 a multiplier takes every small value to 0, as it does at 2^-16.
    return {mantissa, is_small ? std::min(15 - exponent, 31) : 31 - exponent, given[2], given[3]};
  };
  parameters.on_device = [](Kernel& k, const KernelWords& given) -> KernelWords {
    const auto [mantissa, exponent] = MultiplierOnDevice(k, given[0].AsFloat(), given[1].AsFloat());
    return {mantissa, 31 - exponent, given[2], given[3]};
  };
  const auto body = [=](Kernel& k, const AnyValue& x, const KernelWords& channel) {
    const I32 centered = Centered(I32(x), type, channel[2].AsInt(), is_small);
    const I32 moved =
        is_small ? MultiplySmall(centered, channel[0].AsInt(), channel[1].AsInt()) + channel[3].AsInt()
                 : AddSaturating(MultiplyWide(centered, channel[0].AsInt(), channel[1].AsInt()),
                                 channel[3].AsInt());
    return Clamp(moved, k.Uniform("low", bounds.low), k.Uniform("high", bounds.high)).any();
  };
  return Elementwise(definition, {"uniform_requantize", attr.Tout, std::move(parameters), body});
}

absl::StatusOr<HostTensor> UniformRequantizeReference(const std::vector<HostTensor>& inputs,
                                                      const UniformRequantizeAttributes& attr) {
  RUNG_ASSIGN_OR_RETURN(const GPUOperation operation, CreateUniformRequantize(DefinitionOf(inputs, 0), attr));
  RUNG_ASSIGN_OR_RETURN(const Bounds bounds, BoundsOf(attr));
  const std::vector<FixedPointMultiplier> multipliers =
      MultipliersOf(inputs[kInputScales], inputs[kOutputScales]);
  return reference::Tabulate(operation, AxisOf(attr), [&](int64_t index, int64_t channel) {
    const int32_t input_zero_point =
        inputs[kInputZeroPoints].GetInt(attr.input_quantization_axis < 0 ? 0 : channel);
    const int32_t output_zero_point =
        inputs[kOutputZeroPoints].GetInt(attr.output_quantization_axis < 0 ? 0 : channel);
    const auto [mantissa, exponent] = multipliers[channel];
    const int64_t product =
        int64_t{reference::Centered(inputs[kData].GetInt(index), input_zero_point)} * mantissa;
    const int64_t level = reference::Saturate((product + (int64_t{1} << (30 - exponent))) >> (31 - exponent));
    return std::clamp(reference::Saturate(level + output_zero_point), bounds.low, bounds.high);
  });
}

}  // namespace rung
