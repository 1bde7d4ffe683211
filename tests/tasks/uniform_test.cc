#include <rung/codegen/float_primitives.h>
#include <rung/tasks/requantization.h>

#include <cmath>
#include <random>

#include "../support/device_test.h"

namespace rung::test {
namespace {

RUNG_DEVICE_SUITE(Uniform);

using enum DataType;

Attributes To(DataType type, Attributes more = {}, const std::string& prefix = "") {
  more.insert({{"Tout", NameOf(type)},
               {prefix + "quantization_min_val", absl::StrCat(IsFloat(type) ? 0 : LowestOf(type))},
               {prefix + "quantization_max_val", absl::StrCat(IsFloat(type) ? 0 : HighestOf(type))}});
  return more;
}

Attributes RequantizeTo(DataType type, const std::string& axis = "-1") {
  return To(type,
            {{"input_quantization_axis", axis},
             {"output_quantization_axis", axis},
             {"input_quantization_min_val", "0"},
             {"input_quantization_max_val", "0"}},
            "output_");
}

TEST_P(Uniform, QuantizeSaturatesAndTakesNanToTheZeroPoint) {
  const HostTensor data = Floats({kInfinity, -kInfinity, 3e38f, -0x1p31f, kNan, 1e-40f, 2});
  for (const DataType type : {kInt4, kInt8, kUint8, kInt16, kInt32}) {
    const int32_t low = LowestOf(type);
    const int32_t high = HighestOf(type);
    EXPECT_TRUE(Gives(With("UniformQuantize", To(type), {data, Float(0.5f), Int(3)}),
                      Ints({high, low, high, low, 3, 3, 7}, type)));
  }
  EXPECT_TRUE(Gives(With("UniformQuantize", To(kInt32),
                         {Floats({kInfinity, 0x1p30f, -0x1p30f}), Float(1), Int(INT32_MIN + 5)}),
                    Ints({INT32_MAX, -(1 << 30) + 5, INT32_MIN})));
  EXPECT_TRUE(Gives(With("UniformQuantize", To(kInt8), {Floats({-0x1p30f, 0}), Float(1), Int((1 << 30) + 1)}),
                    Ints({1, 127}, kInt8)));
}

TEST_P(Uniform, QuantizeHasThreeRoundings) {
  const auto rounded = [](const char* mode) {
    return With("UniformQuantize", To(kInt8, {{"round_mode", mode}}),
                {Floats({-2.5f, -1.5f, 0.49999997f, 2.5f}), Float(1), Int(0)});
  };
  EXPECT_TRUE(Gives(rounded("HALF_UP"), Ints({-2, -1, 1, 3}, kInt8)));
  EXPECT_TRUE(Gives(rounded("HALF_TO_EVEN"), Ints({-2, -2, 0, 2}, kInt8)));
  EXPECT_TRUE(Gives(rounded("HALF_AWAY_FROM_ZERO"), Ints({-3, -2, 0, 3}, kInt8)));
}

TEST_P(Uniform, DequantizeRoundsInt32AsItReadsAndSaturates) {
  EXPECT_TRUE(Gives(With("UniformDequantize", To(kFloat32),
                         {Ints({16777217, INT32_MAX, INT32_MIN}), Float(1), Int(16777215)}),
                    Floats({1, 2130706432.0f, -0x1p31f})));
  EXPECT_TRUE(Gives(With("UniformDequantize", To(kFloat16), {Ints({255, 3, 4}, kUint8), Float(1000), Int(3)}),
                    Floats({kInfinity, 0, 1000}, kFloat16)));
}

TEST_P(Uniform, AFloat16ThatRoundsToZeroHasNoSign) {
  EXPECT_TRUE(
      Gives(With("UniformDequantize", To(kFloat16), {Ints({-1, -2, -3}, kInt8), Float(0x1p-26f), Int(0)}),
            Floats({0, 0, -0x1p-24f}, kFloat16)));
}

TEST_P(Uniform, InfinitiesSaturateAlsoWhenTheReciprocalUnderflows) {
  EXPECT_TRUE(Gives(With("UniformQuantize", To(kInt8),
                         {Floats({kInfinity, -kInfinity, 3e38f, kNan}), Float(1e38f), Int(1)}),
                    Ints({127, -128, 1, 1}, kInt8)));
}

TEST_P(Uniform, RequantizeRoundsOnceWithTiesUp) {
  EXPECT_TRUE(Gives(With("UniformRequantize", RequantizeTo(kInt8),
                         {Ints({-4, -2, 2, 127}, kInt8), Float(1), Int(1), Float(2), Int(70)}),
                    Ints({68, 69, 71, 127}, kInt8)));
  EXPECT_TRUE(Gives(With("UniformRequantize", RequantizeTo(kInt32),
                         {Ints({1 << 30, -(1 << 30), 5}), Float(4), Int(0), Float(1), Int(-7)}),
                    Ints({INT32_MAX - 7, INT32_MIN, 13})));
}

// Each range of factors and zero points takes the host to another way of multiplying.
TEST_P(Uniform, RequantizeIsExactForAnyFactor) {
  constexpr int kChannels = 64;
  std::mt19937 random(1);
  for (const auto& [from, to] : {std::pair(kInt8, kInt8),
                                 {kUint8, kInt16},
                                 {kInt4, kInt32},
                                 {kInt16, kInt4},
                                 {kInt32, kUint8},
                                 {kInt32, kInt32}}) {
    for (const auto& [least_exponent, exponents, zero_point_shift] :
         {std::tuple(-12, 16, 25), {-45, 67, 25}, {-45, 90, 0}}) {
      Sample sample =
          Random(absl::StrCat("UniformDequantize ", NameOf(from),
                              ":16x64 f32:64 i32:64 quantization_min_val=0 quantization_max_val=0"));
      ScatterExtremes(sample, 1);
      std::vector<float> scales(kChannels);
      std::vector<int32_t> zero_points(kChannels);
      for (int c = 0; c < kChannels; ++c) {
        // Every fourth factor is a power of two, which makes ties.
        const float base = c % 4 == 0 ? sample.inputs[1].GetFloat(c) : 0.03f;
        scales[c] = std::ldexp(base, least_exponent + static_cast<int>(random() % exponents));
        zero_points[c] = static_cast<int32_t>(random()) >> (c % 2 == 0 ? zero_point_shift : 30);
      }
      EXPECT_TRUE(
          MatchesReference(With("UniformRequantize", RequantizeTo(to, "1"),
                                {sample.inputs[0], Floats(scales), Ints(zero_points), sample.inputs[1],
                                 Ints({zero_points.rbegin(), zero_points.rend()})})))
          << NameOf(from) << " to " << NameOf(to) << " with " << exponents << " exponents";
    }
  }
}

// The quotient of these scales lies just below a tie, and rounding it to float64 first puts it on the tie.
TEST_P(Uniform, RequantizeRoundsTheFactorTwiceAsFloat64Does) {
  std::vector<float> numerators;
  std::vector<float> denominators;
  for (uint64_t divisor = (1 << 24) - 1; numerators.size() < 32; divisor -= 2) {
    // Solves numerator * 2^32 = -1 modulo the divisor.
    uint64_t numerator = divisor - 1;
    for (int i = 0; i < 32; ++i) numerator = (numerator % 2 == 0 ? numerator : numerator + divisor) / 2;
    if (2 * numerator < divisor) continue;
    numerators.push_back(static_cast<float>(numerator));
    denominators.push_back(static_cast<float>(divisor));
  }
  const HostTensor zeros = Ints(std::vector<int32_t>(32));
  EXPECT_TRUE(MatchesReference(With(
      "UniformRequantize", RequantizeTo(kInt32, "0"),
      {Ints(std::vector<int32_t>(32, INT32_MIN)), Floats(numerators), zeros, Floats(denominators), zeros})));
}

TEST_P(Uniform, ABadScaleIsRefusedWhereTheHostSeesItAndDefinedWhereNot) {
  const HostTensor scales = Floats({1, 0, -1, kInfinity, kNan, 1e-40f});
  const HostTensor zero_points = Ints(std::vector<int32_t>(6, 2));
  const HostTensor nines = Ints(std::vector<int32_t>(6, 9), kInt8);
  const Attributes per_axis = {{"quantization_axis", "0"}};
  const std::pair<Sample, HostTensor> cases[] = {
      {With("UniformQuantize", To(kInt8, per_axis), {Floats(std::vector<float>(6, 9)), scales, zero_points}),
       Ints({11, 2, 2, 2, 2, 2}, kInt8)},
      {With("UniformDequantize", To(kFloat32, per_axis), {nines, scales, zero_points}),
       Floats({7, kNan, kNan, kNan, kNan, kNan})},
      {With("UniformRequantize", RequantizeTo(kInt8, "0"), {nines, scales, zero_points, scales, zero_points}),
       Ints({9, 2, 2, 2, 2, 2}, kInt8)}};
  for (const auto& [sample, on_device] : cases) {
    EXPECT_TRUE(FailsWith(Prepare(sample, Parameters::kConstant), "scales[1] is 0"));
    EXPECT_TRUE(SameBits(
        on_device, RunGuarded(Must(sample.operation.create(DefinitionOf(sample.inputs, 9))), sample.inputs)));
  }
}

TEST(UniformRefusals, NameTheCause) {
  const auto quantize = [](const Attributes& attributes, const HostTensor& zero_point = Int(0)) {
    return Prepare(With("UniformQuantize", attributes, {Floats({1}), Float(1), zero_point}),
                   Parameters::kConstant);
  };
  EXPECT_TRUE(quantize(To(kInt8, {{"Tin", "float"}})).ok());
  EXPECT_TRUE(FailsWith(quantize(To(kInt8, {{"Tin", "half"}})), "Tin is float16, but the input is float32"));
  EXPECT_TRUE(FailsWith(quantize(To(kFloat32)), "Tout is float32"));
  EXPECT_TRUE(
      FailsWith(quantize(To(kInt8, {{"quantization_max_val", "128"}})), "quantization_max_val is 128"));
  EXPECT_TRUE(FailsWith(quantize(To(kInt8), Float(0)), "zero_points is float32"));
}

TEST(FitLine, FindsOneForUsualFactors) {
  std::mt19937 random(2);
  int found = 0;
  for (int trial = 0; trial < 20000; ++trial) {
    const double factor =
        std::ldexp(1 + static_cast<double>(random()) * 0x1p-32, static_cast<int>(random() % 14) - 10);
    const FixedPointMultiplier multiplier = QuantizeMultiplier(factor);
    const int32_t zero_point = static_cast<int32_t>(random()) >> 24;
    const std::optional<IntegerLine> line = FitLine(multiplier, zero_point, 5, -128, 127);
    found += line.has_value();
    for (int32_t q = -128; line && q <= 127; ++q) {
      const double exact =
          std::ldexp(static_cast<double>(q - zero_point) * multiplier.mantissa, multiplier.exponent - 31);
      ASSERT_EQ((q * line->slope + line->intercept) >> line->shift, std::floor(exact + 0.5) + 5)
          << factor << " " << q;
    }
  }
  EXPECT_EQ(found, 20000);
}

}  // namespace
}  // namespace rung::test
