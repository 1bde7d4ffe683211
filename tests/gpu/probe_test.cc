#include <rung/tasks/byte_functions.h>
#include <rung/tasks/convolution.h>
#include <rung/tasks/movement.h>

#include <absl/strings/str_replace.h>
#include <gmock/gmock.h>

#include "../support/forwarding_device.h"
#include "../support/network_test.h"

namespace rung::test {
namespace {

RUNG_DEVICE_SUITE(Probe);

// A real device that may claim what it likes, behind a compiler with a fault.
class FaultyDevice final : public ForwardingDevice {
 public:
  using Fault = std::function<absl::Status(ProgramSource&)>;

  FaultyDevice(std::unique_ptr<Device> real, const Features& claimed, Fault fault)
      : ForwardingDevice(std::move(real)), info_(ForwardingDevice::info()), fault_(std::move(fault)) {
    info_.target.features = claimed;
  }

  const DeviceInfo& info() const override { return info_; }
  ProgramOr Compile(const ProgramSource& source, const std::string& serialized) override {
    ProgramSource changed = source;
    RUNG_RETURN_IF_ERROR(fault_(changed));
    return ForwardingDevice::Compile(changed, serialized);
  }

 private:
  DeviceInfo info_;
  Fault fault_;
};

FaultyDevice::Fault Miscompile(const std::vector<std::pair<std::string, std::string>>& replacements) {
  return [=](ProgramSource& source) {
    absl::StrReplaceAll(replacements, &source.text);
    return absl::OkStatus();
  };
}

TEST_P(Probe, RefusesADeviceThatCannotRound) {
  auto device = std::make_unique<FaultyDevice>(
      NewDevice(), Features(),
      Miscompile({{" rint(", " trunc("}, {"(rint(", "(trunc("}, {"roundEven(", "trunc("}}));
  EXPECT_TRUE(
      FailsWith(Runtime::Create(std::move(device)), "cannot be exact, as it fails at rounding ties to even"));
}

TEST_P(Probe, DropsOnlyTheFeatureThatIsWrong) {
  auto device = std::make_unique<FaultyDevice>(
      NewDevice(), Features{.native_half = true, .native_multiply_high = true},
      Miscompile({{"_rte(", "_rtz("}, {"packHalf2x16(vec2(", "packHalf2x16(0.99 * vec2("}}));
  const std::unique_ptr<Runtime> checked = Must(Runtime::Create(std::move(device)));
  EXPECT_EQ(checked->info().target.features, Features{.native_multiply_high = true});
  EXPECT_EQ(
      Must(CompareWithReference(*checked, OnTies("FakeQuantWithMinMaxArgs f16:99"), Parameters::kConstant))
          .differing,
      0);
}

TEST_P(Probe, DropsCooperativeMatricesThatAreWrong) {
  const Features claimed = {.tiles_khr = runtime().info().target.features.tiles_khr};
  auto device = std::make_unique<FaultyDevice>(
      NewDevice(), claimed, Miscompile({{"kRightMatrixOrder = 1", "kRightMatrixOrder = 0"}}));
  EXPECT_EQ(Must(Runtime::Create(std::move(device)))->info().target.features, Features());
}

// No CPU driver has Arm's, Qualcomm's or Khronos's, so each stands in with its documented meaning.
TEST_P(Probe, EachDotProductIsUsedIfRightAndDroppedIfWrong) {
  const auto define = [](const char* head, const char* left, const char* right, const char* sum) {
    return absl::StrCat("int ", head, " { const int4 p = convert_int4(", left, ") * convert_int4(", right,
                        "); return p.x + p.y + p.z + p.w + ", sum, "; }\n");
  };
  struct Lowering {
    Features features;
    std::string call;
    std::string stand_in;
  };
  std::vector<Lowering> lowerings = {{{}, "", ""}};
  const Features& own = runtime().info().target.features;
  if (GetParam() == Backend::kOpenCl) {
    lowerings.push_back({{.dot_arm = true}, "arm_dot(", define("stand_in(char4 a, char4 b)", "a", "b", "0")});
    lowerings.push_back({{.dot_qcom = true},
                         "qcom_dot8_acc(",
                         define("stand_in(uint a, uint b, int c)", "as_char4(a)", "as_uchar4(b)", "c")});
    lowerings.push_back({{.dot_khr = true},
                         "dot_4x8packed_ss_int(",
                         define("stand_in(uint a, uint b)", "as_char4(a)", "as_char4(b)", "0")});
    if (own.dot_avx2) lowerings.push_back({{.clang_builtins = true, .dot_avx2 = true}, "", ""});
  }
  const Sample sample = Random("QuantizedDot i8:5x37 i8:37x32 f32: i32: i32:32 lhs_zero_point=3");
  for (const Lowering& lowering : lowerings) {
    const auto open = [&](const std::string& stand_in) {
      const auto compile = [=](ProgramSource& source) {
        if (!stand_in.empty())
          source.text = stand_in + absl::StrReplaceAll(source.text, {{lowering.call, "stand_in("}});
        source.features.dot_khr = false;
        return absl::OkStatus();
      };
      return Must(Runtime::Create(std::make_unique<FaultyDevice>(NewDevice(), lowering.features, compile)));
    };
    const std::unique_ptr<Runtime> right = open(lowering.stand_in);
    EXPECT_EQ(right->info().target.features, lowering.features) << lowering.call;
    EXPECT_EQ(Must(CompareWithReference(*right, sample, Parameters::kConstant)).differing, 0)
        << lowering.call;
    if (!lowering.features.dot_qcom) continue;
    EXPECT_EQ(
        open(absl::StrReplaceAll(lowering.stand_in, {{"as_uchar4", "as_char4"}}))->info().target.features,
        Features());
  }
}

// On a processor that has all of AVX-512, nothing else would run them.
TEST_P(Probe, TheLoweringsForOlderProcessorsAreKeptAndExactOnLargeTensors) {
  using enum DataType;
  ByteTable scrambled;
  for (int i = 0; i < 256; ++i) scrambled[i] = i * 37 % 256;
  const WindowAxis padded = {1, 1, 1, 6};
  const HostTensor image = Noise(kUint8, {1, 6, 6, 24});
  const HostTensor bias = Noise(kInt32, {24});
  const std::vector<Sample> samples = {
      {Convolution({padded, padded, false, 3, 255}), {image, Noise(kUint8, {24, 3, 3, 24}, 2), bias}},
      {Convolution({padded, padded, true, 200, 0}), {image, Noise(kUint8, {1, 3, 3, 24}, 2), bias}},
      {LookUp(scrambled, kUint8), {Noise(kInt8, {70001})}},
      {Transpose({1, 0}), {Noise(kInt8, {3, 30001})}},
      {Transpose({1, 0}), {Noise(kFloat32, {3, 30001})}},
      Random(
          "UniformRequantize i32:1001x9 f32:1001 i32:1001 f32: i32: input_quantization_axis=0 Tout=qint8 "
          "input_quantization_min_val=-128 input_quantization_max_val=127 output_quantization_min_val=-128 "
          "output_quantization_max_val=127")};
  const Features& own = runtime().info().target.features;
  EXPECT_EQ(own.picks_avx2, own.dot_avx2);
  for (const bool has_vnni : {false, true}) {
    if (has_vnni && !own.dot_vnni) continue;
    Features features = own;
    features.dot_vnni = has_vnni;
    features.picks_avx512 = false;
    const auto older =
        Must(Runtime::Create(std::make_unique<FaultyDevice>(NewDevice(), features, Miscompile({}))));
    EXPECT_EQ(older->info().target.features, features);
    for (const Sample& sample : samples) {
      EXPECT_EQ(Must(CompareWithReference(*older, sample, Parameters::kConstant)).differing, 0)
          << sample.inputs[0].def().ToString() << (has_vnni ? " with VNNI" : "");
    }
  }
}

TEST_P(Probe, AKernelThatNeedsASmallerGroupGetsOne) {
  const auto at_most_16 = [](ProgramSource& source) {
    return source.group_size > 16 ? absl::OutOfRangeError("too large") : absl::OkStatus();
  };
  const std::unique_ptr<Runtime> cramped =
      Must(Runtime::Create(std::make_unique<FaultyDevice>(NewDevice(), Features(), at_most_16)));
  EXPECT_EQ(Must(CompareWithReference(*cramped, Random("FakeQuantWithMinMaxVars f32:999 f32: f32:"),
                                      Parameters::kOnDevice))
                .differing,
            0);
}

TEST_P(Probe, CheckLayersNamesOnlyTheStepThatIsMiscompiled) {
  const NetworkBuilder b;
  const LayerOr sum = b.Named("first").Add(b.Input("x", DataType::kInt32, {4}), 1);
  const Network network = Finish(b, {b.Named("third").Neg(b.Named("second").Max(sum, 0))});
  const auto differing_layers = [&](const std::string& kernel) {
    const auto fault = [&](ProgramSource& source) {
      return source.name == kernel ? Miscompile({{" max(", " min("}, {"(max(", "(min("}})(source)
                                   : absl::OkStatus();
    };
    const auto faulty = Must(Runtime::Create(std::make_unique<FaultyDevice>(NewDevice(), Features(), fault)));
    std::vector<std::string> names;
    for (const LayerComparison& layer : Must(CheckLayers(*faulty, network, {Ints({-5, -1, 2, 7})}))) {
      if (layer.comparison.differing > 0) names.push_back(layer.name);
    }
    return names;
  };
  // The fused step is held against its layers alone, so it differs in both cases.
  EXPECT_THAT(differing_layers("max"), testing::ElementsAre("second", "first + second + third"));
  EXPECT_THAT(differing_layers("add_max_neg"), testing::ElementsAre("first + second + third"));
}

TEST_P(Probe, TheMinimalProfileHasNothingOptional) {
  const DeviceInfo info = Must(OpenDevice({.backend = GetParam(), .profile = Profile::kMinimal}))->info();
  EXPECT_EQ(info.target.features, Features());
  EXPECT_EQ(info.target.limits.bindings, 4);
  EXPECT_LE(info.target.limits.group_size, 128);
  EXPECT_EQ(info.max_groups, 65535);
  EXPECT_FALSE(info.unified_memory);
}

}  // namespace
}  // namespace rung::test
