#include <rung/tasks/quantized_binary.h>

#include <rung/tasks/arithmetic.h>

#include <rung/tasks/rescale.h>

#include <algorithm>
#include <cmath>

namespace rung {
namespace {

using Kind = QuantizedBinaryKind;

// Each operand, less its zero point, is no larger.
constexpr double kGreatest = 255;

double ValueOf(FixedPointMultiplier multiplier) {
  return std::ldexp(multiplier.mantissa, multiplier.exponent - 31);
}

// MultiplyRoundingTwice(x * 2^20) for an `x` of 9 bits, where two narrow products do the work of a 64-bit
// one.
I32 MultiplyAddend(const std::string& name, I32 x, FixedPointMultiplier by) {
  Kernel& k = x.kernel();
  const I32 product = x * k.Uniform(name + "_high", by.mantissa >> 11) +
                      ((x * k.Uniform(name + "_low", by.mantissa & 2047) + 1024) >> 11);
  const auto half = static_cast<int32_t>((int64_t{1} << -by.exponent) >> 1);
  const I32 nudge =
      k.Uniform(name + "_half", half) + ((product >> 31) & k.Uniform(name + "_down", half > 0 ? -1 : 0));
  return (product + nudge) >> k.Uniform(name + "_shift", -by.exponent);
}

I32 Combine(const QuantizedBinaryAttributes& attr, I32 a, I32 b) {
  // Of the sum of the scaled operands, for each unit of those, with room for their roundings.
  const double both = kGreatest * (ValueOf(attr.first) + ValueOf(attr.second)) + 1;
  if (attr.kind == Kind::kAdd || attr.kind == Kind::kSub) {
    const I32 first = MultiplyAddend("first", a, attr.first);
    const I32 second = MultiplyAddend("second", b, attr.second);
    return MultiplyRoundingTwice("output", attr.kind == Kind::kAdd ? first + second : first - second,
                                 attr.output, both * 0x1p20);
  }
  if (attr.kind == Kind::kSquaredDifference) {
    const I32 first = MultiplyRoundingTwice("first", a * 128, attr.first, kGreatest * 128);
    const I32 difference = first - MultiplyRoundingTwice("second", b * 128, attr.second, kGreatest * 128);
    return MultiplyRoundingTwice("output", difference * difference, attr.output, both * both * 0x1p14);
  }
  const I32 product = MultiplyRoundingTwice("output", a * b, attr.output, kGreatest * kGreatest);
  return attr.kind == Kind::kMul
             ? product
             : Select(a >= 0, MultiplyRoundingTwice("first", a, attr.first, kGreatest), product);
}

int32_t CombineReference(const QuantizedBinaryAttributes& attr, int32_t a, int32_t b) {
  const auto r = reference::MultiplyRoundingTwice;
  switch (attr.kind) {
    case Kind::kAdd:
      return r(r(a * (1 << 20), attr.first) + r(b * (1 << 20), attr.second), attr.output);
    case Kind::kSub:
      return r(r(a * (1 << 20), attr.first) - r(b * (1 << 20), attr.second), attr.output);
    case Kind::kSquaredDifference: {
      const int32_t difference = r(a * 128, attr.first) - r(b * 128, attr.second);
      return r(difference * difference, attr.output);
    }
    case Kind::kMul:
      return r(a * b, attr.output);
    default:
      return a >= 0 ? r(a, attr.first) : r(a * b, attr.output);
  }
}

absl::StatusOr<GPUOperation> Create(const QuantizedBinaryAttributes& attr, const OperationDef& definition,
                                    const Shape& shape) {
  RUNG_RETURN_IF_ERROR(
      CheckInputs(definition, {{"the first input", Accepts::kByte}, {"the second input", Accepts::kByte}}));
  for (const int i : {0, 1}) {
    const int32_t zero_point = i == 0 ? attr.first_zero_point : attr.second_zero_point;
    if (zero_point < LowestOf(definition.inputs[i].type) || zero_point > HighestOf(definition.inputs[i].type))
      return Invalid("the zero point ", zero_point, " does not fit ", NameOf(definition.inputs[i].type));
  }
  const auto combine = [attr](Site& site, U32 a_bits, U32 b_bits) {
    Kernel& k = site.kernel();
    const I32 a = Bitcast<I32>(a_bits) - k.Uniform("first_zero_point", attr.first_zero_point);
    const I32 b = Bitcast<I32>(b_bits) - k.Uniform("second_zero_point", attr.second_zero_point);
    const I32 result = Combine(attr, a, b);
    const I32 clamped = Clamp(result, k.Uniform("low", attr.low - attr.output_zero_point),
                              k.Uniform("high", attr.high - attr.output_zero_point));
    return (clamped + k.Uniform("zero_point", attr.output_zero_point)).any();
  };
  return FromFormula(definition, {definition.inputs[0].type, shape},
                     BroadcastingFormula("quantized_binary", definition, shape, combine));
}

}  // namespace

BoundOperation QuantizedBinary(const QuantizedBinaryAttributes& attr) {
  const auto evaluate = [attr](const std::vector<HostTensor>& inputs, HostTensor& output) {
    const Strides first = Strides::Broadcast(inputs[0].shape(), output.shape());
    const Strides second = Strides::Broadcast(inputs[1].shape(), output.shape());
    for (int64_t i = 0; i < output.size(); ++i) {
      const int32_t a = inputs[0].GetInt(first.Locate(i)) - attr.first_zero_point;
      const int32_t b = inputs[1].GetInt(second.Locate(i)) - attr.second_zero_point;
      const int64_t level = int64_t{CombineReference(attr, a, b)} + attr.output_zero_point;
      output.SetInt(i, static_cast<int32_t>(std::clamp<int64_t>(level, attr.low, attr.high)));
    }
  };
  return Bind(2, {BroadcastShape, std::bind_front(Create, attr), evaluate});
}

}  // namespace rung
