#include <rung/tasks/quantized_binary.h>

#include <rung/tasks/arithmetic.h>
#include <rung/tasks/fixed_point.h>
#include <rung/tasks/rescale.h>

#include <algorithm>

namespace rung {
namespace {

using Kind = QuantizedBinaryKind;

I32 Multiply(const std::string& name, I32 x, FixedPointMultiplier by) {
  Kernel& k = x.kernel();
  return MultiplyRoundingTwice(x, k.Uniform(name + "_mantissa", by.mantissa),
                               k.Uniform(name + "_exponent", by.exponent));
}

// Multiply(x * 2^20) for an `x` of 9 bits, where two narrow products do the work of a 64-bit one.
I32 MultiplyAddend(const std::string& name, I32 x, FixedPointMultiplier by) {
  Kernel& k = x.kernel();
  const I32 product = x * k.Uniform(name + "_high", by.mantissa >> 11) +
                      ((x * k.Uniform(name + "_low", by.mantissa & 2047) + 1024) >> 11);
  const auto half = static_cast<int32_t>((int64_t{1} << -by.exponent) >> 1);
  const I32 nudge =
      k.Uniform(name + "_half", half) + ((product >> 31) & k.Uniform(name + "_down", half > 0 ? -1 : 0));
  return (product + nudge) >> k.Uniform(name + "_shift", -by.exponent);
}

I32 Combine(const QuantizedBinaryAttributes& attr, DataType type, I32 a, I32 b) {
  switch (attr.kind) {
    case Kind::kAdd:
    case Kind::kSub: {
      const I32 first = MultiplyAddend("first", a, attr.first);
      const I32 second = MultiplyAddend("second", b, attr.second);
      return Multiply("output", attr.kind == Kind::kAdd ? first + second : first - second, attr.output);
    }
    case Kind::kSquaredDifference: {
      const I32 first = Multiply("first", a * 128, attr.first);
      const I32 difference = first - Multiply("second", b * 128, attr.second);
      return Multiply("output", difference * difference, attr.output);
    }
    case Kind::kMul:
      return Multiply("output", a * b, attr.output);
    case Kind::kPrelu: {
      const I32 positive = Multiply("first", a, attr.first);
      return Select(a >= 0, positive, Multiply("output", a * b, attr.output));
    }
    default: {
      const Scaled<I32> root = InverseRoot(b);
      return type == DataType::kUint8 ? MultiplyRoundingTwice(a * 128, root.mantissa, root.exponent)
                                      : MultiplyRoundingTwice(a, root.mantissa, root.exponent + 7);
    }
  }
}

int32_t CombineReference(const QuantizedBinaryAttributes& attr, DataType type, int32_t a, int32_t b) {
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
    case Kind::kPrelu:
      return a >= 0 ? r(a, attr.first) : r(a * b, attr.output);
    default: {
      const auto [mantissa, exponent] = reference::InverseRoot(b);
      return type == DataType::kUint8 ? r(a * 128, {mantissa, exponent}) : r(a, {mantissa, exponent + 7});
    }
  }
}

absl::StatusOr<GPUOperation> Create(const QuantizedBinaryAttributes& attr, const OperationDef& definition,
                                    const Shape& shape) {
  const Accepts second = attr.kind == Kind::kNormalize ? Accepts::kInt32 : Accepts::kByte;
  RUNG_RETURN_IF_ERROR(
      CheckInputs(definition, {{"the first input", Accepts::kByte}, {"the second input", second}}));
  const auto combine = [attr](Site& site, U32 a_bits, U32 b_bits) {
    Kernel& k = site.kernel();
    const I32 a = Bitcast<I32>(a_bits) - k.Uniform("first_zero_point", attr.first_zero_point);
    const I32 b = Bitcast<I32>(b_bits) - k.Uniform("second_zero_point", attr.second_zero_point);
    const I32 result = Combine(attr, site.TypeOf(0), a, b);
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
      const int64_t level = int64_t{CombineReference(attr, output.type(), a, b)} + attr.output_zero_point;
      output.SetInt(i, static_cast<int32_t>(std::clamp<int64_t>(level, attr.low, attr.high)));
    }
  };
  return Bind(2, {BroadcastShape, std::bind_front(Create, attr), evaluate});
}

}  // namespace rung
