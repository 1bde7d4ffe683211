#include <gmock/gmock.h>
#include <rung/tasks/quantized_binary.h>
#include <nlohmann/json.hpp>

#include <cfloat>
#include <cmath>

#include "../support/network_test.h"

namespace rung::test {
namespace {

using enum DataType;
using testing::HasSubstr;

RUNG_DEVICE_SUITE(Networks);

TEST_P(Networks, AnyTensorCanBeAnOutput) {
  const NetworkBuilder b;
  const LayerOr x = b.Input("x", kFloat32, {3});
  const LayerOr a = b.Add(x, b.Input("y", kFloat32, {3}));
  const Network network =
      Finish(b, {a, b.Add(a, a), x, a, b.Constant(std::vector{5.0f}), b.Shape(x), b.Slice(a, {0}, {1}, {1})});
  for (const bool fuse : {true, false}) {
    EXPECT_TRUE(AllSameBits({Floats({11, 22, 33}), Floats({22, 44, 66}), Floats({1, 2, 3}),
                             Floats({11, 22, 33}), Floats({5}), Ints({3}), Floats({11})},
                            Must(Must(Executable::Compile(runtime(), network, {.fuse = fuse}))
                                     .Run({Floats({1, 2, 3}), Floats({10, 20, 30})}))));
  }
}

TEST_P(Networks, TakeTheLeastAndTheHighestRankEmptyPartsAndHalfBytes) {
  const NetworkBuilder b;
  const std::vector<int64_t> dims = {2, 1, 3, 1, 2, 2, 1, 3};
  const LayerOr x = b.Input("x", kInt4, dims);
  const LayerOr scalar = b.Input("scalar", kInt4, {});
  const LayerOr nothing = b.Neg(b.Input("nothing", kInt4, {0}));
  const LayerOr reversed = b.Transpose(b.Sub(scalar, x), {7, 6, 5, 4, 3, 2, 1, 0});
  const LayerOr prefix = b.Slice(b.Reshape(reversed, {-1}), {0}, {5}, {1});
  const Network network =
      Finish(b, {prefix, b.Concat({nothing, prefix, nothing, b.Abs(prefix)}), b.Add(nothing, scalar),
                 b.Pad(nothing, {1}, {2}, scalar), b.Mul(scalar, scalar)});
  const std::vector inputs = {Noise(kInt4, dims), Must(HostTensor::FromInts({}, {-3}, kInt4)),
                              Ints({}, kInt4)};
  for (const bool fuse : {true, false})
    EXPECT_TRUE(RunsAsReference(runtime(), network, inputs, {.fuse = fuse}));
}

TEST_P(Networks, IntegerEdgesAreDefined) {
  const NetworkBuilder b;
  const LayerOr x = b.Input("x", kInt32, {6});
  const LayerOr y = b.Input("y", kInt32, {6});
  const Network network = Finish(b, {b.FloorDiv(x, y), b.AbsCeilDivInt(x, y), b.Abs(x), b.Sign(x)});
  const std::vector inputs = {Ints({7, -7, 5, INT32_MIN, INT32_MAX, INT32_MIN}),
                              Ints({-2, 2, 0, -1, INT32_MAX - 1, INT32_MIN})};
  const std::vector expected = {Ints({-4, -4, 0, INT32_MIN, 1, 1}), Ints({4, 4, 0, INT32_MAX, 2, 1}),
                                Ints({7, 7, 5, INT32_MIN, INT32_MAX, INT32_MIN}),
                                Ints({1, -1, 1, -1, 1, -1})};
  EXPECT_TRUE(AllSameBits(expected, Must(RunReference(network, inputs))));
  EXPECT_TRUE(RunsAsReference(runtime(), network, inputs));
}

TEST_P(Networks, ProductsNextToUnderflowAreExact) {
  const NetworkBuilder b;
  const Network network =
      Finish(b, {b.Mul(b.Input("x", kFloat32, {4}), Floats({1, 0x1.fffffep-1f, 0x1.fffffcp-1f, 0.5}))});
  const std::vector inputs = {Floats({FLT_MIN, FLT_MIN, 0x1.000002p-126f, FLT_MIN})};
  EXPECT_TRUE(AllSameBits({Floats({FLT_MIN, 0, FLT_MIN, 0})}, Must(RunReference(network, inputs))));
  EXPECT_TRUE(RunsAsReference(runtime(), network, inputs));
}

TEST_P(Networks, AConstantThatBecomesATableKeepsItsType) {
  const NetworkBuilder b;
  const LayerOr factors = b.Abs(b.Input("factors", kInt8, {40, 3}));
  const BoundOperation multiply =
      QuantizedBinary({.kind = QuantizedBinaryKind::kMul, .output = QuantizeMultiplier(0.009), .high = 255});
  const Network network = Finish(b, {b.Apply("Multiply", multiply, {Ints({1, 37, 200}, kUint8), factors})});
  EXPECT_TRUE(RunsAsReference(runtime(), network, {Noise(kInt8, {40, 3})}));
}

TEST_P(Networks, SixQuantizationLayersAreOneDispatch) {
  const NetworkBuilder b;
  const LayerOr scaled = b.AddUniformScale(b.Dequantize(b.Input("x", kInt8, {1000}), 0.05f), 1.5f);
  const LayerOr sum = b.Add(scaled, b.Input("y", kFloat32, {1000}));
  const Network network =
      Finish(b, {b.Quantize(b.Operation("FakeQuantWithMinMaxArgs", {b.Min(b.Max(sum, 0), 6)}), 20)});
  EXPECT_EQ(Must(Executable::Compile(runtime(), network)).facts().dispatches, 1);
  EXPECT_TRUE(RunsAsReference(runtime(), network, {Noise(kInt8, {1000}), Noise(kFloat32, {1000})}));
}

TEST_P(Networks, ResizingCompilesNothingAgainAndLeavesNothingStale) {
  const NetworkBuilder b;
  const LayerOr x = b.Input("x", kInt8, {-1, 24});
  const LayerOr product = b.Operation(
      "QuantizedDot", {x, Noise(kInt8, {24, 16}), 0.01, 0, b.Constant(5, std::vector<int64_t>{16})},
      {{"Tout", "float"}});
  const Network network = Finish(b, {b.Operation("QuantizeAndDequantizeV2", {b.Abs(product), 0, 0}),
                                     b.Fill(b.Shape(x), 1, Ints({1, 0}))});
  Executable executable = Must(Executable::Compile(runtime(), network));
  EXPECT_TRUE(FailsWith(executable.Replay(), "call Resize first"));
  int compilations = 0;
  for (const int64_t rows : {241, 238, 0, 241, 238}) {
    const std::vector inputs = {Noise(kInt8, {rows, 24}, rows)};
    EXPECT_TRUE(AllSameBits(Must(RunReference(network, inputs)), Must(executable.Run(inputs))));
    if (rows == 0) compilations = runtime().compilations();
  }
  EXPECT_EQ(runtime().compilations(), compilations);
  EXPECT_TRUE(FailsWith(executable.Run({Noise(kInt8, {2, 25})}), "input 'x' has shape [?,24]; got [2,25]"));
  EXPECT_TRUE(FailsWith(executable.Run({Noise(kUint8, {2, 24})}), "input 'x' is int8; got uint8"));
  EXPECT_EQ(executable.inputs()[0].def().ToString(), "int8[238,24]");
}

TEST_P(Networks, MarkersAreLoweredOnlyOnRequest) {
  const NetworkBuilder b;
  const Network network = Finish(b, {b.Operation("FakeQuantWithMinMaxArgs", {b.Input("x", kFloat32, {1})},
                                                 {{"min", "0"}, {"max", "255"}})});
  EXPECT_TRUE(
      AllSameBits({Floats({3})}, Must(Must(Executable::Compile(runtime(), network)).Run({Floats({2.5})}))));
  EXPECT_TRUE(AllSameBits(
      {Floats({2})},
      Must(Must(Executable::Compile(runtime(), network, {.lower_markers = true})).Run({Floats({2.5})}))));
}

TEST_P(Networks, WaitsAndSubmitsOnlyWhereNeeded) {
  const NetworkBuilder b;
  const LayerOr x = b.Input("x", kFloat32, {256});
  const LayerOr size = b.Abs(x);
  const LayerOr negative = b.Neg(x);
  const ExecutableFacts facts =
      Must(Executable::Compile(runtime(), Finish(b, {b.Add(size, negative)}), {.fuse = false})).facts();
  EXPECT_EQ(std::tuple(facts.dispatches, facts.barriers, facts.submissions, facts.planned_bytes),
            std::tuple(3, 1, 1, 2048));
}

TEST_P(Networks, LargeWorkIsSplitForAPhonesWatchdog) {
  const AvailableDevice real = Must(ListDevices(GetParam()))[0];
  DeviceInfo phone = MinimalProfile(real.info);
  phone.family = Family::kMali;
  const auto posing = Must(Runtime::Create(Must(real.open(phone))));
  const NetworkBuilder b;
  LayerOr x = b.Input("x", kInt32, {1 << 22});
  for (int i = 0; i < 12; ++i) x = b.Add(x, 1);
  Executable executable = Must(Executable::Compile(*posing, Finish(b, {x}), {.fuse = false}));
  EXPECT_EQ(executable.facts().submissions, 2);
  const HostTensor result = Must(executable.Run({Must(HostTensor::Zeros(Def(kInt32, {1 << 22})))}))[0];
  EXPECT_EQ(result.GetInt(0) + result.GetInt((1 << 22) - 1), 24);
  EXPECT_GT(Must(executable.ReplayTimed()), 0);
}

std::unique_ptr<Runtime> OpenWithSmallBindings(Backend backend) {
  const AvailableDevice real = Must(ListDevices(backend))[0];
  DeviceInfo small = MinimalProfile(real.info);
  small.max_binding_bytes = 1 << 14;
  return Must(Runtime::Create(Must(real.open(small))));
}

TEST_P(Networks, LargeTensorsGoInWindows) {
  const auto posing = OpenWithSmallBindings(GetParam());
  const NetworkBuilder b;
  const LayerOr sum = b.Add(b.Input("x", kFloat32, {301, 37}), Noise(kFloat32, {37}));
  EXPECT_TRUE(RunsAsReference(*posing, Finish(b, {sum, b.Quantize(sum, 9)}), {Noise(kFloat32, {301, 37})}));
  EXPECT_TRUE(FailsWith(
      Executable::Compile(*posing, Finish(b, {b.Named("flip").Slice(sum, {300, 0}, {301, 37}, {-1, 1})})),
      "layer 'flip' (Slice)"));
}

TEST_P(Networks, FusingLargeTensorsKeepsWithinTheLimitForOneBinding) {
  const auto posing = OpenWithSmallBindings(GetParam());
  const NetworkBuilder b;
  const LayerOr x = b.Input("x", kInt32, {150, 32});
  const LayerOr first_row = b.Slice(x, {0, 0}, {1, 32}, {1, 1});
  LayerOr sum = b.Slice(x, {0, 0}, {100, 32}, {1, 1});
  for (int seed = 0; seed < 3; ++seed) sum = b.Add(sum, Noise(kInt32, {100, 32}, seed));
  for (const LayerOr& output : {b.Abs(b.Sub(Noise(kInt32, {2, 32}), first_row)), sum})
    EXPECT_TRUE(RunsAsReference(*posing, Finish(b, {output}), {Noise(kInt32, {150, 32})}));
}

TEST_P(Networks, LargeDepthOverflowsNoStack) {
  const NetworkBuilder b;
  LayerOr x = b.Input("x", kInt32, {2});
  for (int i = 0; i < 20000; ++i) x = b.Add(x, 1);
  EXPECT_TRUE(AllSameBits({Ints({20000, 20005})},
                          Must(Must(Executable::Compile(runtime(), Finish(b, {x}))).Run({Ints({0, 5})}))));
}

TEST_P(Networks, ShowsItsInsidesAndKeepsNamesAsText) {
  const NetworkBuilder b;
  const std::string name = "a \"b\"\n\\N */ #\xff";
  const Network network = Finish(b, {b.Named(name).Abs(b.Named("first").Neg(b.Input("x", kFloat32, {64})))});
  const std::unique_ptr<Runtime> own = Must(Runtime::Create(NewDevice()));
  Executable executable = Must(Executable::Compile(*own, network, {.tune = TuneOptions{0.01}}));
  const std::vector<StepTime> times = Must(executable.TimeSteps(0));
  ASSERT_EQ(times.size(), 1);
  EXPECT_EQ(times[0].name, "first + " + name);
  EXPECT_EQ(times[0].bytes, 512);
  EXPECT_THAT(FormatTable(times), HasSubstr("(Neg + Abs)"));
  EXPECT_THAT(nlohmann::json::parse(FormatChromeTrace(times))["traceEvents"][0]["name"].get<std::string>(),
              HasSubstr("a \"b\"\n\\N"));
  EXPECT_THAT(executable.GraphvizOfLayers(), HasSubstr("n1 -> n2 [label=\"float32[64]\"]"));
  EXPECT_THAT(executable.GraphvizOfSteps(), HasSubstr(R"(n2 [label="first: Neg\la \"b\"\\n\\N */ #)"));
  EXPECT_THAT(Must(executable.Sources())[0].text,
              testing::AllOf(HasSubstr("neg_abs"), testing::Not(HasSubstr("\\N"))));
  const std::vector<LayerComparison> layers = Must(CheckLayers(runtime(), network, {Noise(kFloat32, {64})}));
  ASSERT_EQ(layers.size(), 3);
  EXPECT_EQ(std::pair(layers[2].comparison.elements, layers[2].comparison.differing), std::pair(64L, 0L));
}

}  // namespace
}  // namespace rung::test
