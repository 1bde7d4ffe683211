#include <rung/tasks/elementwise.h>

#include <cmath>
#include <set>

#include "../support/device_test.h"

namespace rung::test {
namespace {

RUNG_DEVICE_SUITE(ElementwiseTest);

const std::string kBounds = " quantization_min_val=-8 quantization_max_val=7";

// One of each way of dealing out work. Small groups keep the tensors that reach each edge small.
constexpr Launch kLaunches[] = {{8, 4, 1, true}, {8, 4, 2, true}, {4, 16, 4, false}};

std::set<int> LengthsAround(const Launch& launch) {
  std::set<int> lengths;
  const int group = launch.lanes * launch.group_size;
  for (const int edge : {1, 4, 8, launch.lanes, launch.lanes * launch.repeats, group, group * launch.repeats,
                         2 * group * launch.repeats}) {
    for (const int offset : {-1, 0, 1, launch.lanes + 3}) lengths.insert(edge + offset);
  }
  return lengths;
}

TEST_P(ElementwiseTest, EveryExampleOfTheTableIsExact) {
  for (const OperationSpec& spec : Operations()) {
    ASSERT_FALSE(spec.examples.empty()) << spec.name;
    for (const std::string& example : spec.examples) {
      Sample sample = OnTies(spec.name + " " + example, 2);
      EXPECT_TRUE(MatchesReference(sample)) << spec.name << " " << example;
      ScatterExtremes(sample, 2);
      EXPECT_TRUE(MatchesReference(sample, Parameters::kConstant)) << spec.name << " " << example;
    }
  }
}

TEST_P(ElementwiseTest, LargeLengthsAroundTheDefaultGroup) {
  for (const int length : LengthsAround(StreamingLaunches(runtime().info()).front())) {
    for (const std::string& command :
         {absl::StrCat("QuantizeAndDequantize f32:", length, " min=-1 max=3 scale=0.01"),
          absl::StrCat("FakeQuantWithMinMaxArgs f32:", length),
          absl::StrCat("FakeQuantWithMinMaxVars f32:", length, " f32: f32:"),
          absl::StrCat("FakeQuantWithMinMaxVarsPerChannel f32:2x", length, " f32:", length,
                       " f32:", length)}) {
      EXPECT_TRUE(MatchesReference(OnTies(command, length))) << command;
    }
  }
}

TEST_P(ElementwiseTest, LengthsAroundEveryEdgeForEachPairOfWidths) {
  for (const Launch& launch : kLaunches) {
    for (const int length : LengthsAround(launch)) {
      for (const std::string& command :
           {absl::StrCat("FakeQuantWithMinMaxArgs f32:", length),
            absl::StrCat("UniformQuantize f32:", length, " f32: i32: Tout=qint4", kBounds),
            absl::StrCat("UniformQuantize f16:", length, " f32: i32: Tout=qint8", kBounds),
            absl::StrCat("UniformDequantize u8:", length, " f32: i32:", kBounds),
            absl::StrCat("UniformDequantize i4:", length, " f32: i32: Tout=half", kBounds)}) {
        EXPECT_TRUE(MatchesReference(Random(command, length), Parameters::kConstant, launch)) << command;
      }
    }
  }
}

TEST_P(ElementwiseTest, EachElementFindsItsChannel) {
  for (const Launch& launch : kLaunches) {
    for (const int outer : {1, 70}) {
      for (const int channels : {2, 7, 16}) {
        for (const int inner : {1, 3, 16, 19, 41, 150, 531}) {
          if (outer * inner > 2000) continue;
          const std::string command =
              absl::StrCat("UniformDequantize i8:", outer, "x", channels, "x", inner, " f32:", channels,
                           " i32:", channels, " quantization_axis=1", kBounds);
          EXPECT_TRUE(MatchesReference(Random(command), Parameters::kConstant, launch)) << command;
        }
      }
    }
  }
}

TEST_P(ElementwiseTest, LargeTensorsTakeTheRoomierWalks) {
  for (const char* shapes : {"f32:11001x96 f32:96 f32:96", "f32:350003x3 f32:3 f32:3"}) {
    EXPECT_TRUE(MatchesReference(Random(absl::StrCat("FakeQuantWithMinMaxVarsPerChannel ", shapes)),
                                 Parameters::kConstant))
        << shapes;
  }
}

TEST_P(ElementwiseTest, EveryOfferedLaunchGivesTheSameBits) {
  const Sample sample = OnTies("FakeQuantWithMinMaxVarsPerChannel f32:301x11 f32:11 f32:11");
  for (const Launch& launch :
       Must(Prepare(sample, Parameters::kConstant)).operation.launches(runtime().info())) {
    EXPECT_TRUE(MatchesReference(sample, Parameters::kOnDevice, launch));
  }
}

TEST_P(ElementwiseTest, EmptyTensorsSucceed) {
  for (const std::string& command :
       std::vector<std::string>{"QuantizeAndDequantize f32:0 min=0 max=1 scale=1",
                                "FakeQuantWithMinMaxVarsPerChannel f32:3x0 f32:0 f32:0",
                                "FakeQuantWithMinMaxVarsPerChannel f32:0x3 f32:3 f32:3",
                                "QuantizeAndDequantizeV2 f32:0x4 f32: f32: axis=1",
                                "UniformQuantize f32:2x0 f32: i32: Tout=qint4" + kBounds}) {
    EXPECT_TRUE(MatchesReference(Random(command))) << command;
  }
}

TEST_P(ElementwiseTest, AnyFunctionOfAValueIsAnOperation) {
  const HostTensor input = Floats({1.5f, -3, 1e-40f, -kNan});
  const GPUOperation negate = Must(Elementwise({{input.def()}}, "negate", [](Kernel&, F32 x) { return -x; }));
  EXPECT_TRUE(SameBits(Floats({-1.5f, 3, 0, kNan}), RunGuarded(negate, {input})));
}

TEST(Elementwise, RefusesMoreElementsThanKernelsCanIndex) {
  const auto identity = [](Kernel&, F32 x) { return x; };
  EXPECT_TRUE(FailsWith(Elementwise({{Def(DataType::kFloat32, {1 << 16, 1 << 15})}}, "identity", identity),
                        "limit of 2147483647"));
}

TEST(Samples, TiesAreOneUlpFromAnotherLevel) {
  const Sample sample = OnTies("FakeQuantWithMinMaxArgs f32:1000");
  const auto levels_after_a_step = [&](float toward) {
    HostTensor moved = Must(sample.inputs[0].Clone());
    for (int i = 0; i < 1000; ++i) moved.SetFloat(i, std::nextafter(moved.GetFloat(i), toward));
    return Must(sample.operation.reference({moved}));
  };
  EXPECT_GT(Compare(levels_after_a_step(-9), levels_after_a_step(9)).differing, 800);
}

}  // namespace
}  // namespace rung::test
