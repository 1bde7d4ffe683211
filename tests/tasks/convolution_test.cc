#include <rung/tasks/convolution.h>
#include <rung/tasks/range_zero_point.h>
#include <rung/tasks/rescale.h>

#include <cmath>
#include <random>

#include "../support/network_test.h"

namespace rung::test {
namespace {

using enum DataType;

RUNG_DEVICE_SUITE(Convolutions);

struct Case {
  DataType type;
  std::vector<int64_t> image;
  std::vector<int64_t> weights;
  ConvolutionAttributes attr;
};

Sample SampleOf(const Case& c) {
  const DataType sums = IsFloat(c.type) ? kFloat32 : kInt32;
  return {Convolution(c.attr),
          {Noise(c.type, c.image, 1), Noise(c.type, c.weights, 2),
           Noise(sums, {c.weights[c.attr.is_depthwise ? 3 : 0]}, 3)}};
}

const std::vector<Case>& Cases() {
  static const std::vector<Case> cases = {
      {kInt8, {2, 7, 6, 8}, {24, 3, 2, 8}, {{2, 1, 1, 4}, {1, 2, 1, 6}, false, -7}},
      {kUint8, {2, 6, 23, 4}, {16, 2, 3, 4}, {{1, 2, 1, 6}, {1, 1, 1, 23}, false, 7, 130}},
      {kUint8, {1, 1, 37, 64}, {72, 1, 1, 64}, {{}, {.count = 37}, false, 131, 119}},
      {kUint8, {1, 5, 5, 12}, {36, 2, 2, 4}, {{.count = 4}, {3, 1, 0, 2}, false, 255, 0}},
      {kInt8, {2, 5, 7, 20}, {1, 3, 3, 20}, {{1, 2, 2, 5}, {2, 1, 1, 4}, true, 100}},
      {kUint8, {1, 4, 4, 48}, {1, 2, 5, 48}, {{.count = 4}, {1, 1, 2, 4}, true, 3, 200}},
      {kInt8, {1, 2, 11, 4}, {1, 1, 9, 4}, {{.count = 2}, {1, 2, 8, 11}, true, -128}},
      {kUint8, {1, 9, 6, 32}, {1, 5, 3, 32}, {{2, 1, 2, 5}, {1, 1, 1, 6}, true, 255, 0}},
      {kInt8, {1, 8, 3, 16}, {1, 4, 2, 16}, {{1, 2, 3, 8}, {.count = 3}, true, -5, 17}},
      {kFloat32, {1, 6, 5, 3}, {7, 3, 3, 3}, {{1, 1, 1, 6}, {2, 1, 1, 3}}},
      {kFloat32, {1, 4, 5, 19}, {1, 3, 3, 19}, {{1, 1, 1, 4}, {1, 1, 1, 5}, true}},
  };
  return cases;
}

TEST_P(Convolutions, MatchTheReferenceWithTheDefaultsOfACpuAndAPhone) {
  for (const Case& c : Cases()) {
    const Sample sample = SampleOf(c);
    const GPUOperation operation = Must(Prepare(sample, Parameters::kConstant)).operation;
    DeviceInfo phone = runtime().info();
    phone.family = Family::kMali;
    EXPECT_TRUE(MatchesReference(sample, Parameters::kConstant)) << Def(c.type, c.weights).ToString();
    EXPECT_TRUE(MatchesReference(sample, Parameters::kConstant, operation.launches(phone)[0]))
        << Def(c.type, c.weights).ToString();
    if (IsFloat(c.type)) {
      EXPECT_TRUE(MatchesReference(sample, Parameters::kOnDevice));
    }
  }
}

TEST_P(Convolutions, EveryLaunchGivesTheSameBitsOnLargeSums) {
  const Sample sample =
      SampleOf({kUint8, {1, 3, 3, 256}, {40, 2, 2, 256}, {{1, 1, 1, 3}, {.count = 3}, false, 9, 140}});
  const GPUOperation operation = Must(Prepare(sample, Parameters::kConstant)).operation;
  for (const Family family : {Family::kCpu, Family::kNvidia}) {
    DeviceInfo device = runtime().info();
    device.family = family;
    for (const Launch& launch : operation.launches(device))
      EXPECT_TRUE(MatchesReference(sample, Parameters::kConstant, launch)) << launch.ToString();
  }
}

TEST_P(Convolutions, EveryLaunchGivesTheSameBitsOnALargeDepthwiseOne) {
  const Sample sample =
      SampleOf({kUint8, {2, 57, 55, 176}, {1, 3, 3, 176}, {{1, 1, 1, 57}, {1, 1, 1, 55}, true, 9, 140}});
  DeviceInfo desktop = runtime().info();
  desktop.family = Family::kNvidia;
  for (const Launch& launch : Must(Prepare(sample, Parameters::kConstant)).operation.launches(desktop))
    EXPECT_TRUE(MatchesReference(sample, Parameters::kConstant, launch)) << launch.ToString();
}

TEST_P(Convolutions, PaddingContributesTheZeroPoint) {
  std::vector<int32_t> ones(4 * 9 * 4);
  for (size_t i = 0; i < ones.size(); i += 4) ones[i] = 1;
  const Sample sample = {Convolution({{.before = 1}, {.before = 1}, false, -128}),
                         {Must(HostTensor::FromInts({1, 1, 1, 4}, {-127, 0, 0, 0}, kInt8)),
                          Must(HostTensor::FromInts({4, 3, 3, 4}, ones, kInt8)), Ints({0, 0, 0, 0})}};
  EXPECT_TRUE(SameBits(Must(HostTensor::FromInts({1, 1, 1, 4}, {1, 1, 1, 1})),
                       Must(sample.operation.reference(sample.inputs))));
  EXPECT_TRUE(MatchesReference(sample, Parameters::kConstant));
}

TEST_P(Convolutions, TakeARescaleAndAResidualAsTheirEpilogue) {
  const Sample sample = SampleOf(Cases()[0]);
  const NetworkBuilder b;
  std::vector<double> factors(24);
  for (size_t i = 0; i < factors.size(); ++i) factors[i] = 1e-3 + 1e-4 * i;
  const LayerOr sums = b.Apply("Convolution", sample.operation,
                               {b.Input("image", kInt8, Cases()[0].image), sample.inputs[1],
                                b.Constant(77, std::vector<int64_t>{24})});
  const LayerOr bytes = b.Apply("Rescale", Rescale({factors}), {sums});
  const Network network = Finish(b, {b.Max(bytes, b.Input("other", kInt8, {2, 4, 6, 24}))});
  EXPECT_EQ(Must(Executable::Compile(runtime(), network)).facts().dispatches, 1);
  EXPECT_TRUE(RunsAsReference(runtime(), network, {sample.inputs[0], Noise(kInt8, {2, 4, 6, 24})}));
}

// Each factor meets the sums on both sides of its steps. Ratios of small numbers put float64 products on
// ties.
TEST_P(Convolutions, RescaleIsExactAtEveryStep) {
  std::mt19937 random(1);
  std::vector<double> factors = {1e-12, 0x1p-32, 0x1.8p-31, 0.5, 1, 300, 1e6};
  while (factors.size() < 64)
    factors.push_back(factors.size() % 2 == 0
                          ? (1.0 + random() % 9) / (6 + random() % 500)
                          : std::ldexp(1.0 + random(), -32 - static_cast<int>(random() % 24)));
  std::vector<int32_t> sums(64, INT32_MIN);
  sums.resize(128, INT32_MAX);
  for (int level = -140; level < 140; level += 3) {
    for (const int side : {-1, 0, 1}) {
      for (const double factor : factors)
        sums.push_back(
            static_cast<int32_t>(std::clamp(std::round((level + 0.5) / factor) + side, -2e9, 2e9)));
    }
  }
  for (const auto rounding : {RescaleAttributes::Rounding::kTwice, RescaleAttributes::Rounding::kFloat64}) {
    EXPECT_TRUE(MatchesReference({Rescale({factors, rounding, kInt8, -3}),
                                  {Must(HostTensor::FromInts({std::ssize(sums) / 64, 64}, sums))}},
                                 Parameters::kConstant));
  }
  // The cheaper arithmetic, for those factors and sums that allow it.
  std::ranges::replace_if(
      factors, [](double factor) { return factor < 0x1p-28 || factor > 256; }, 3.7);
  for (int32_t& sum : sums) sum = std::clamp(sum, -1 << 26, 1 << 26);
  EXPECT_TRUE(MatchesReference({Rescale({.factors = factors, .greatest_sum = 0x1p26}),
                                {Must(HostTensor::FromInts({std::ssize(sums) / 64, 64}, sums))}},
                               Parameters::kConstant));
  EXPECT_TRUE(Gives({Rescale({{0.25}}), {Ints({1, -1, 5, -6})}}, Ints({1, 0, 2, -2}, kInt8)));
}

TEST_P(Convolutions, HybridZeroPointsOfSymmetricRangesFallAsInFloat64) {
  std::vector<float> lows = {0, 0, -3, -1};
  std::vector<float> highs = {0, 2, 0, 4};
  for (uint32_t bits = 0x3f800000; bits < 0x40000000; bits += 4099) {
    highs.push_back(std::bit_cast<float>(bits));
    lows.push_back(-highs.back());
  }
  EXPECT_TRUE(MatchesReference({RangeZeroPoint(), {Floats(lows), Floats(highs)}}));
  EXPECT_TRUE(Gives({RangeZeroPoint(), {Floats({-4.375, -1}), Floats({4.375, 4})}}, Ints({0, -77})));
}

TEST(ConvolutionLimits, AreNamed) {
  const auto create = [](const Case& c) { return Prepare(SampleOf(c), Parameters::kConstant).status(); };
  EXPECT_TRUE(FailsWith(create({kInt8, {1, 1, 1, 3}, {4, 1, 1, 3}}), "multiples of 4"));
  EXPECT_TRUE(FailsWith(create({kInt8, {1, 1, 1, 70000}, {4, 1, 1, 70000}}), "over the limit"));
  EXPECT_TRUE(FailsWith(create({kInt8, {1, 1, 1, 12}, {4, 1, 1, 8}}), "do not fit together"));
  EXPECT_TRUE(FailsWith(create({kInt8, {1, 1, 1, 4}, {4, 1, 1, 4}, {{.stride = 0}}}), "stride 0"));
}

}  // namespace
}  // namespace rung::test
