// Here the type of every intermediate value matters: a ratio in float32 gives other results than in double.

#include <rung/litert/byte_tables.h>

#include <rung/litert/layers.h>
#include <rung/tasks/fixed_point.h>
#include <rung/tasks/rescale.h>

#include <algorithm>
#include <cmath>
#include <numbers>

namespace rung::litert {
namespace {

using reference::MultiplyQ31;
using reference::MultiplyRoundingTwice;
using reference::ShiftRounding;

// From a stored value less its zero point to the result less its zero point, before clamping.
using Levels = std::function<double(int32_t)>;

float RealFunction(const Node& node, float x) {
  constexpr auto kRootOfHalf = static_cast<float>(std::numbers::sqrt2 / 2);
  constexpr auto kRootOfTwoOverPi = static_cast<float>(std::numbers::sqrt2 * std::numbers::inv_sqrtpi);
  if (node.code() == BuiltinCode::kLogistic) return 1 / (1 + std::exp(-x));
  if (node.code() == BuiltinCode::kTanh) return std::tanh(x);
  if (node.options().approximate)
    return 0.5f * x * (1 + std::tanh(kRootOfTwoOverPi * (x + 0.044715f * x * x * x)));
  return 0.5f * x * std::erfc(x * -kRootOfHalf);
}

absl::StatusOr<Levels> ScaledLevels(double ratio) {
  RUNG_ASSIGN_OR_RETURN(const FixedPointMultiplier multiplier, MultiplierOf(ratio));
  return Levels([multiplier](int32_t x) { return MultiplyRoundingTwice(x, multiplier); });
}

absl::StatusOr<Levels> LeakyLevels(float alpha, float from, float to) {
  RUNG_ASSIGN_OR_RETURN(const Levels above, ScaledLevels(from / to));
  RUNG_ASSIGN_OR_RETURN(const Levels below, ScaledLevels(std::abs(from * alpha / to)));
  return Levels([=](int32_t x) { return x >= 0 ? above(x) : alpha < 0 ? -below(x) : below(x); });
}

absl::StatusOr<Levels> InverseRootLevels(float from, float to) {
  constexpr int kFractionBits = 20;
  RUNG_ASSIGN_OR_RETURN(FixedPointMultiplier multiplier, MultiplierOf(1.0 / (std::sqrt(from) * to)));
  multiplier.exponent -= kFractionBits;
  if (multiplier.exponent < -31) return Invalid("the output's scale is too large");
  return Levels([multiplier](int32_t x) {
    if (x <= 0) return INT32_MAX;
    const Scaled<int32_t> root = reference::InverseRoot(x);
    return MultiplyRoundingTwice(MultiplyRoundingTwice(1, {root.mantissa, root.exponent + kFractionBits}),
                                 multiplier);
  });
}

int32_t SaturateTo16Bits(int64_t x) {
  return static_cast<int32_t>(std::clamp<int64_t>(x, INT16_MIN, INT16_MAX));
}

// Times the top 16 bits of the mantissa.
int32_t MultiplyQ15(int32_t x, FixedPointMultiplier by) {
  return (x * SaturateTo16Bits((int64_t{by.mantissa} + (1 << 15)) >> 16) + (1 << 14)) >> 15;
}

absl::StatusOr<Levels> HardSwishLevels(float from, float to) {
  const float fine = from / 128;
  RUNG_ASSIGN_OR_RETURN(const FixedPointMultiplier to_output, MultiplierOf(fine / to));
  RUNG_ASSIGN_OR_RETURN(const FixedPointMultiplier to_gate, MultiplierOf(fine / (3.0f / 32768)));
  // Longer shifts are undefined in LiteRT's 16-bit arithmetic.
  if (to_output.exponent > 0 || std::min(to_output.exponent, to_gate.exponent) < -15)
    return Invalid("the scales ", from, " and ", to, " are out of range");
  return Levels([=](int32_t x) {
    const int up = to_gate.exponent;
    int32_t gate = MultiplyQ15(SaturateTo16Bits(int64_t{x} * 128 << std::max(up - 1, 0)), to_gate);
    gate = up > 0 ? SaturateTo16Bits(int64_t{gate} * 2) : ShiftRounding(gate, -up);
    return ShiftRounding((gate + 32768) / 2 * MultiplyQ15(x * 128, to_output) / 32768, -to_output.exponent);
  });
}

absl::StatusOr<Levels> LevelsOf(const Node& node, float from, float to) {
  const auto between = [=](float low, float high) -> absl::StatusOr<Levels> {
    RUNG_ASSIGN_OR_RETURN(const Levels scaled, ScaledLevels(from / to));
    return Levels([=](int32_t x) {
      return std::clamp<double>(scaled(x), std::round(low / to), std::round(high / to));
    });
  };
  switch (node.code()) {
    case BuiltinCode::kQuantize:
      return ScaledLevels(static_cast<double>(from) / to);
    case BuiltinCode::kRelu:
      return between(0, INFINITY);
    case BuiltinCode::kRelu6:
      return between(0, 6);
    case BuiltinCode::kReluN1To1:
      return between(-1, 1);
    case BuiltinCode::kRelu0To1:
      return between(0, 1);
    case BuiltinCode::kLeakyRelu:
      return LeakyLevels(node.options().alpha, from, to);
    case BuiltinCode::kAbs: {
      RUNG_ASSIGN_OR_RETURN(const Levels scaled, ScaledLevels(from / to));
      return Levels([scaled](int32_t x) { return scaled(std::abs(x)); });
    }
    case BuiltinCode::kRsqrt:
      return InverseRootLevels(from, to);
    case BuiltinCode::kHardSwish:
      return HardSwishLevels(from, to);
    case BuiltinCode::kLogistic:
    case BuiltinCode::kTanh:
    case BuiltinCode::kGelu:
      return Levels([&node, from, to](int32_t x) {
        return std::round(RealFunction(node, from * static_cast<float>(x)) * (1 / to));
      });
    default:
      return Invalid("the input is ", NameOf(node.input(0).type), ", which this operator does not take");
  }
}

int32_t Stored(double level, DataType type) {
  return static_cast<int32_t>(std::fmin(std::fmax(level, LowestOf(type)), HighestOf(type)));
}

int32_t InQ31(double x) { return static_cast<int32_t>(std::llround(std::ldexp(x, 31))); }

// exp(a), from a negative `a` with 26 fraction bits to 31 fraction bits.
int32_t FixedPointExp(int32_t a) {
  // A series around -1/8 takes the part from -1/4 to 0; each whole quarter's bit is then a factor.
  const int32_t part = (a & ((1 << 24) - 1)) - (1 << 24);
  const int32_t u = 32 * part + (1 << 28);
  const int32_t square = MultiplyQ31(u, u);
  const int32_t higher = ShiftRounding(MultiplyQ31(square, square), 2) + MultiplyQ31(square, u);
  const int32_t series = u + ShiftRounding(MultiplyQ31(higher, InQ31(1.0 / 3)) + square, 1);
  const int32_t center = InQ31(std::exp(-0.125));
  int32_t result = center + MultiplyQ31(center, series);
  for (int power = -2; power <= 4; ++power) {
    if ((((part - a) >> (26 + power)) & 1) != 0)
      result = MultiplyQ31(result, InQ31(std::exp(-std::ldexp(1.0, power))));
  }
  return result;
}

}  // namespace

absl::StatusOr<ByteTable> TableOf(const Node& node) {
  RUNG_ASSIGN_OR_RETURN(const Affine input, AffineOf(node.input(0)));
  RUNG_ASSIGN_OR_RETURN(const Affine output, AffineOf(node.output()));
  RUNG_ASSIGN_OR_RETURN(const Levels levels, LevelsOf(node, input.scale, output.scale));
  const int32_t least = LowestOf(*DataTypeOf(node.input(0).type));
  const DataType type = node.output_type();
  ByteTable table;
  for (int i = 0; i < 256; ++i)
    table[i] = Stored(levels(least + i - input.zero_point) + output.zero_point, type);
  return table;
}

ByteTable ConcatenationTable(Affine input, Affine output) {
  const float ratio = input == output ? 1 : input.scale * (1 / output.scale);
  const float bias = static_cast<float>(-input.zero_point) * ratio;
  ByteTable table;
  for (int i = 0; i < 256; ++i)
    table[i] =
        Stored(static_cast<double>(std::round(static_cast<float>(i) * ratio + bias)) + output.zero_point,
               DataType::kUint8);
  return table;
}

absl::StatusOr<Exponentials> SoftmaxExponentials(float beta, float input_scale) {
  const double step = static_cast<double>(beta) * input_scale * 0x1p26;
  if (!(step > 1))
    return Invalid("beta is ", beta, " and the input's scale ", input_scale, "; their product is too small");
  const FixedPointMultiplier multiplier = QuantizeMultiplier(std::min<double>(step, INT32_MAX));
  const int32_t farthest = (31 << 26) >> multiplier.exponent;
  Exponentials table = {INT32_MAX};
  for (int d = 1; d <= std::min(farthest, 255); ++d)
    table[d] = FixedPointExp(MultiplyRoundingTwice(-d, multiplier));
  return table;
}

}  // namespace rung::litert
