#include <rung/codegen/float_primitives.h>
#include <rung/codegen/printer.h>
#include <rung/gpu/argument_packing.h>
#include <rung/tasks/product_launch.h>

#include <absl/strings/match.h>

#include <cfloat>
#include <cmath>
#include <random>

#include "../support/device_test.h"

namespace rung::test {
namespace {

RUNG_DEVICE_SUITE(ProductTest);

using enum DataType;

const Attributes kHybridBounds = {{"rhs_quantization_min_val", "-128"}, {"rhs_quantization_max_val", "127"}};

std::string Hybrid(int64_t m, int64_t k, int64_t n) {
  return absl::StrCat("UniformQuantizedDotHybrid f32:", m, "x", k, " i8:", k, "x", n, " f32:", n, " i32:", n,
                      " rhs_quantization_axis=1 rhs_quantization_min_val=-128 rhs_quantization_max_val=127");
}

std::string Integer(int64_t m, int64_t k, int64_t n, const std::string& more) {
  return absl::StrCat("QuantizedDot u8:", m, "x", k, " i8:", k, "x", n, " f32:", n, " i32:", n, " i32:", n,
                      " rhs_quantization_axis=1 lhs_zero_point=99 ", more);
}

HostTensor Bytes(const std::vector<int64_t>& dims, const std::vector<int32_t>& values,
                 DataType type = kInt8) {
  return Must(HostTensor::FromInts(dims, values, type));
}

Sample Plain(const HostTensor& lhs, const HostTensor& rhs, const Attributes& attributes,
             float rhs_scale = 1) {
  return With("QuantizedDot", attributes,
              {lhs, rhs, Float(rhs_scale), Int(0), Ints(std::vector<int32_t>(rhs.shape()[1]))});
}

TEST_P(ProductTest, SmallCasesThatOthersHaveGotWrong) {
  EXPECT_TRUE(Gives(Random(Hybrid(0, 4, 3)), Must(HostTensor::Zeros(Def(kFloat32, {0, 3})))));
  EXPECT_TRUE(Gives(Random(Hybrid(2, 0, 3)), Must(HostTensor::Zeros(Def(kFloat32, {2, 3})))));
  EXPECT_TRUE(Gives(Plain(Bytes({1, 2}, {255, 255}, kUint8), Bytes({2, 1}, {127, 127}), {}),
                    Bytes({1, 1}, {64770}, kInt32)));
  EXPECT_TRUE(
      Gives(Plain(Bytes({1, 1}, {-100}), Bytes({1, 1}, {100}), {{"Tout", "qint8"}, {"output_scale", "0.5"}}),
            Bytes({1, 1}, {-128})));
  EXPECT_TRUE(
      Gives(Plain(Bytes({1, 1}, {127}), Bytes({1, 1}, {8}), {{"Tout", "half"}, {"lhs_scale", "127"}}, 0.001f),
            Must(HostTensor::FromFloats({1, 1}, {129}, kFloat16))));
  std::vector<int32_t> signs;
  for (int k = 0; k < 64; ++k) signs.insert(signs.end(), {1, -1, k % 2 == 0 ? 1 : -1});
  const Sample ones = With("UniformQuantizedDotHybrid", kHybridBounds,
                           {Must(HostTensor::FromFloats({1, 64}, std::vector<float>(64, 1))),
                            Bytes({64, 3}, signs), Float(1), Int(0)});
  const HostTensor sums = Must(ones.operation.reference(ones.inputs));
  EXPECT_FLOAT_EQ(sums.GetFloat(0), 64);
  EXPECT_FLOAT_EQ(sums.GetFloat(1), -64);
  EXPECT_EQ(sums.GetFloat(2), 0);
  EXPECT_TRUE(MatchesReference(ones));
}

// Sizes one below, at and one above each edge of a tile, a group, a panel and a step along K.
TEST_P(ProductTest, LargeSweepOfTileEdgesForEveryKindOfLaunch) {
  std::vector<Launch> launches = {{.group_size = 4, .cooperative = false, .tile = {1, 16}},
                                  {.group_size = 128, .tile = {2, 8, 8, 1, true}},
                                  {.group_size = 64, .tile = {4, 4, 4, 2, true}}};
  for (int family = 0; family <= static_cast<int>(Family::kUnknown); ++family) {
    DeviceInfo device = {.family = static_cast<Family>(family)};
    device.target.features.dot_vnni = true;
    device.target.limits = runtime().info().target.limits;
    for (const ProductSize& size : {ProductSize{1, 4096, 4096}, {32, 4096, 4096}, {4096, 1024, 4096}}) {
      const Launch launch = ProductLaunches(device, size).front();
      if (std::find(launches.begin(), launches.end(), launch) == launches.end()) launches.push_back(launch);
    }
  }
  std::mt19937 random(1);
  for (const Launch& launch : launches) {
    const Tile& tile = launch.tile;
    const int group_rows = tile.rows * launch.group_size / (tile.across * tile.depth_split);
    for (int trial = 0; trial < 18; ++trial) {
      const auto near = [&](int small, int large) {
        return std::max<int>((random() % 2 == 0 ? small : large) + random() % 3 - 1, 1);
      };
      // Each alignment of K and N is a program of its own, so both are aligned or neither is.
      const bool is_aligned = trial % 3 == 0;
      const auto edge = [&](int small, int large) {
        return is_aligned ? RoundUp(near(small, large), 16) : near(small, large) | 1;
      };
      const int64_t m = near(tile.rows, group_rows);
      const int64_t k = edge(16, 16 * tile.depth_split + 16);
      const std::string command =
          Hybrid(m, k, edge(tile.columns, tile.columns * tile.across + 16) + (is_aligned ? 0 : 2));
      EXPECT_TRUE(MatchesReference(Random(command, trial), Parameters::kConstant, launch)) << command;
    }
  }
}

TEST_P(ProductTest, EveryOfferedLaunchAndOutputTypeGivesTheSameBits) {
  const Sample sample = Random(Integer(9, 70, 48, ""));
  for (const Launch& launch : ProductLaunches(runtime().info(), {9, 70, 48}))
    EXPECT_TRUE(MatchesReference(sample, Parameters::kConstant, launch));
  EXPECT_TRUE(
      MatchesReference(sample, Parameters::kConstant, Launch{.group_size = 32, .tile = {8, 4, 4, 4}}));
  EXPECT_TRUE(
      MatchesReference(sample, Parameters::kConstant, Launch{.group_size = 64, .tile = {2, 4, 4, 2, true}}));
  for (const char* output :
       {"Tout=qint4 output_scale=900", "Tout=quint8 output_scale=50 output_zero_point=128", "Tout=half"}) {
    EXPECT_TRUE(MatchesReference(Random(Integer(3, 37, 19, output)))) << output;
  }
}

TEST_P(ProductTest, SharedTilesUseTheMatricesThatADriverClaims) {
  const Target& target = runtime().info().target;
  EXPECT_EQ(target.features.tiles_khr, NewDevice()->info().target.features.tiles_khr);
  const Launch launch = {.group_size = 128,
                         .tile = {.rows = 4, .columns = 4, .across = 16, .is_shared = true}};
  const Sample sample = Random(Integer(35, 70, 80, "Tout=qint8 output_scale=99"));
  const Plan plan = Must(
      PlanWithinLimits(Must(Prepare(sample, Parameters::kConstant)).operation, runtime().info(), launch));
  EXPECT_EQ(absl::StrContains(Print(plan.steps.back().code, target), "multiply_matrices("),
            target.features.tiles_khr);
  EXPECT_TRUE(MatchesReference(sample, Parameters::kConstant, launch));
  EXPECT_TRUE(MatchesReference(Random(Hybrid(3, 0, 16)), Parameters::kConstant, launch));
}

TEST(ProductDefaults, TakeCooperativeMatricesOnGpusOnly) {
  for (const Family family : {Family::kCpu, Family::kMali, Family::kNvidia}) {
    const DeviceInfo device = {.family = family,
                               .target = {.language = Language::kGlsl, .features = {.tiles_khr = true}}};
    const std::vector<Launch> launches = ProductLaunches(device, {512, 512, 512});
    EXPECT_EQ(launches[0].tile.is_shared, family != Family::kCpu);
    EXPECT_TRUE(launches[1].tile.is_shared);
  }
}

// A row of two ends, times weights that pick each out, shows the row's scale, inverse and zero point.
TEST_P(ProductTest, LargeSetOfRowRangesIsQuantizedAsInFloat64) {
  std::mt19937 random(2);
  std::vector<float> rows;
  for (int i = 0; i < 60000; ++i) {
    const auto significand = [&] {
      return static_cast<float>((1 << 23) | (random() >> 9 & -(1 << random() % 24)));
    };
    const float larger = std::ldexp(significand(), i % 4 == 0 ? static_cast<int>(random() % 254) - 150 : -20);
    const float ties[] = {larger, larger / 509, larger * 101 / 409, std::nextafter(larger, 0.0f), 0};
    const float smaller =
        i % 3 == 0 ? ties[random() % 5]
                   : std::ldexp(significand(), std::ilogb(larger) - 24 - static_cast<int>(random() % 60));
    const float sign = random() % 2 == 0 ? 1 : -1;
    rows.insert(rows.end(), {sign * larger, -sign * smaller, larger * 0.37f * sign, 0});
  }
  for (const float odd : {kNan, -kNan, kInfinity, -kInfinity, FLT_MAX, 255 * FLT_MIN, 0.0f})
    rows.insert(rows.end(), {odd, -odd, 0, 0, odd, 0, 0, 0});
  const HostTensor picks = Bytes({4, 4}, {1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1});
  EXPECT_TRUE(MatchesReference(
      With("UniformQuantizedDotHybrid", kHybridBounds,
           {Must(HostTensor::FromFloats({std::ssize(rows) / 4, 4}, rows)), picks, Float(1), Int(0)}),
      Parameters::kConstant));
}

TEST_P(ProductTest, LargeProductsAreRightAndRepeatable) {
  EXPECT_TRUE(MatchesReference(Random(Hybrid(256, 128, 128))));
  const Sample sample = Random(Hybrid(1500, 384, 384));
  const PreparedSample prepared = Must(Prepare(sample, Parameters::kConstant));
  const HostTensor expected = Must(sample.operation.reference(sample.inputs));
  const Runtime::Tensors tensors = Must(runtime().MakeResident(prepared.operation, prepared.inputs));
  const std::unique_ptr<Recording> recording =
      Must(runtime().Record(prepared.operation, tensors.inputs, tensors.outputs));
  for (int run = 0; run < 100; ++run) {
    Must(recording->Run());
    ASSERT_TRUE(SameBits(expected, Must(runtime().Download(tensors.outputs[0])))) << run;
  }
}

TEST_P(ProductTest, LargeOperandsAreSplitAmongBindings) {
  EXPECT_TRUE(MatchesReference(Random(Hybrid(1, 4099, 33001)), Parameters::kConstant));
  EXPECT_TRUE(MatchesReference(Random(Integer(33001, 3, 1021, "")), Parameters::kConstant));
}

TEST_P(ProductTest, LargestSumsDoNotOverflow) {
  constexpr int kLimit = 33025;
  const auto extreme = [](int depth) {
    return With("QuantizedDot", {{"lhs_zero_point", "-128"}},
                {Bytes({1, depth}, std::vector<int32_t>(depth, 127)),
                 Bytes({depth, 1}, std::vector<int32_t>(depth, -128)), Float(1), Int(127), Ints({0})});
  };
  EXPECT_TRUE(Gives(extreme(kLimit), Bytes({1, 1}, {-255 * 255 * kLimit}, kInt32)));
  EXPECT_TRUE(FailsWith(Prepare(extreme(kLimit + 1), Parameters::kConstant), "limit of 33025"));
}

TEST(ProductPlan, PacksConstantsOnceAndKeepsLittleElse) {
  const GPUOperation operation =
      Must(Prepare(Random(Hybrid(1, 1000, 1000)), Parameters::kConstant)).operation;
  const Plan plan = Must(PlanWithinLimits(operation, {}, operation.launches({}).front()));
  int64_t bytes = 0;
  for (const Plan::OwnedBuffer& buffer : plan.buffers) bytes += buffer.bytes;
  EXPECT_LT(bytes, 1100000);
  int replayed = 0;
  for (const Plan::Step& step : plan.steps) {
    replayed += !step.runs_once;
    for (const BufferRef& bound : step.bindings)
      EXPECT_TRUE(step.runs_once || bound.kind != BufferRef::Kind::kInput || bound.index == 0);
  }
  EXPECT_EQ(replayed, 2);
}

}  // namespace
}  // namespace rung::test
