#include <rung/tasks/quantize_and_dequantize.h>

#include <fstream>
#include <iterator>

#include "../support/device_test.h"

namespace rung::test {
namespace {

RUNG_DEVICE_SUITE(RuntimeTest);

GPUOperation ToQuarters(const TensorDef& def) {
  return Must(CreateQuantizeAndDequantize({{def}}, {.min = -2, .max = 2, .scale = 0.25f}));
}

TEST_P(RuntimeTest, TheCheckerThatWasAskedForIsLoaded) {
  runtime();
  const char* library = std::getenv("RUNG_TEST_EXPECTS");
  std::ifstream maps("/proc/self/maps");
  const std::string loaded(std::istreambuf_iterator<char>(maps), {});
  EXPECT_NE(loaded.find(library != nullptr               ? library
                        : GetParam() == Backend::kOpenCl ? "libOpenCL"
                                                         : "libvulkan"),
            std::string::npos);
}

TEST_P(RuntimeTest, AReplaySeesNewDataAndCompilesNothing) {
  const TensorDef def = Def(DataType::kFloat32, {3});
  const DeviceTensor input = Must(runtime().Allocate(def));
  const DeviceTensor output = Must(runtime().Allocate(def));
  const std::unique_ptr<Recording> recording = Must(runtime().Record(ToQuarters(def), {input}, {output}));
  const int compilations = runtime().compilations();
  Must(runtime().Upload(Floats({0.3f, -9, 1.125f}), input));
  Must(recording->Run());
  EXPECT_TRUE(SameBits(Floats({0.25f, -2, 1.25f}), Must(runtime().Download(output))));
  Must(runtime().Upload(Floats({9, 0.1f, -0.9f}), input));
  const double microseconds = Must(recording->RunTimed());
  EXPECT_TRUE(microseconds > 0 && microseconds < 60e6) << microseconds;
  EXPECT_TRUE(SameBits(Floats({2, 0, -1}), Must(runtime().Download(output))));
  EXPECT_EQ(runtime().compilations(), compilations);
}

TEST_P(RuntimeTest, ARecordingOutlivesItsRuntimeAndTensors) {
  std::unique_ptr<Runtime> own = Must(Runtime::Create(NewDevice()));
  const TensorDef def = Def(DataType::kFloat32, {1});
  const std::unique_ptr<Recording> recording =
      Must(own->Record(ToQuarters(def), {Must(own->Upload(Floats({1})))}, {Must(own->Allocate(def))}));
  EXPECT_TRUE(FailsWith(runtime().Download(Must(own->Allocate(def))), "another runtime"));
  own.reset();
  EXPECT_TRUE(recording->Run().ok());
}

TEST_P(RuntimeTest, RefusesTensorsThatDoNotFit) {
  const TensorDef def = Def(DataType::kFloat32, {4});
  const GPUOperation operation = ToQuarters(def);
  const DeviceTensor x = Must(runtime().Allocate(def));
  const DeviceTensor y = Must(runtime().Allocate(def));
  EXPECT_TRUE(FailsWith(runtime().Record(operation, {}, {y}), "takes 1 inputs"));
  EXPECT_TRUE(FailsWith(runtime().Record(operation, {x}, {x}), "overlaps"));
  EXPECT_TRUE(FailsWith(runtime().Record(operation, {x}, {y}, Launch{.group_size = 3}), "powers of two"));
  EXPECT_TRUE(FailsWith(runtime().Record({}, {}, {}), "empty"));
  EXPECT_TRUE(FailsWith(runtime().Run(operation, {Floats({1, 2})}), "float32[2] for float32[4]"));
  EXPECT_TRUE(FailsWith(x.View(def, 4), "not a multiple"));
  EXPECT_TRUE(FailsWith(x.View(Def(DataType::kFloat32, {5}), 0), "does not lie within"));
  const int64_t limit = runtime().info().max_allocation_bytes;
  EXPECT_TRUE(
      FailsWith(runtime().Allocate(Def(DataType::kInt8, {limit + 1})), absl::StrCat("limit of ", limit)));
  EXPECT_TRUE(FailsWith(OpenDevice({.backend = GetParam(), .index = 99}), "no device 99"));
}

TEST_P(RuntimeTest, AFailedCompileCarriesTheLog) {
  const char* text = GetParam() == Backend::kOpenCl ? "__kernel void rung_broken() { no_such_name; }"
                                                    : "#version 450\nvoid main() { no_such_name; }";
  const auto program = NewDevice()->Compile({.name = "broken", .text = text, .uniforms = 1}, "");
  EXPECT_TRUE(FailsWith(program, "kernel broken did not compile"));
  EXPECT_TRUE(FailsWith(program, "no_such_name"));
}

TEST_P(RuntimeTest, ConstantsMayMixWithDeviceTensors) {
  const Sample sample = OnTies("FakeQuantWithMinMaxVarsPerChannel f32:9x7 f32:7 f32:7");
  const std::vector<HostTensor>& in = sample.inputs;
  const GPUOperation operation = Must(sample.operation.create({{in[0], in[1].def(), in[2]}}));
  EXPECT_TRUE(SameBits(Must(sample.operation.reference(in)), RunGuarded(operation, {in[1]})));
}

// Over the limits of every device: 70 buffers, a few of them tensors, and 300 uniforms.
TEST_P(RuntimeTest, PacksArgumentsThatExceedTheLimits) {
  constexpr int kTensors = 5;
  constexpr int kBuffers = 70;
  constexpr int kUniforms = 300;
  const TensorDef def = Def(DataType::kInt32, {8});
  const auto words_of = [](int buffer) {
    return std::vector<int32_t>{0, 0, 0, 0, buffer, 1, buffer * buffer, -1};
  };
  const auto plan = [&](const DeviceInfo& device, const Launch&, Plan& steps) {
    Kernel k("many_arguments", device.target, 1);
    std::vector<BufferRef> bindings = {BufferRef::Output(0, Def(DataType::kInt32, {4}))};
    const Memory output = k.Output("sum");
    U32 sum = k.Constant(U32(0));
    for (int i = 0; i < kBuffers; ++i) {
      const std::vector<int32_t> words = words_of(i);
      bindings.push_back(i < kTensors ? BufferRef::Input(i, def)
                                      : steps.AddConstant({words.begin(), words.end()}));
      const Memory input = k.Input(absl::StrCat("input", i));
      sum = sum + (i % 2 == 0 ? input.Load(1, 4) : input.LoadUnaligned(4, 4));
    }
    for (int i = 0; i < kUniforms; ++i)
      sum = sum + Bitcast<U32>(ToInt(k.Uniform(absl::StrCat("u", i), static_cast<float>(i)))) * i;
    output.Store(0, sum);
    return steps.AddStep(k, bindings, 1);
  };
  std::vector<HostTensor> inputs;
  std::vector<int32_t> expected(4, (kUniforms - 1) * kUniforms * (2 * kUniforms - 1) / 6);
  for (int i = 0; i < kBuffers; ++i) {
    if (i < kTensors) inputs.push_back(Ints(words_of(i)));
    for (int lane = 0; lane < 4; ++lane) expected[lane] += words_of(i)[4 + lane];
  }
  const GPUOperation operation = {"many_arguments",
                                  DefinitionOf(inputs, kTensors),
                                  {Def(DataType::kInt32, {4})},
                                  [](auto&) { return std::vector<Launch>(1); },
                                  plan};
  EXPECT_TRUE(SameBits(Ints(expected), RunGuarded(operation, inputs)));
}

TEST_P(RuntimeTest, ALargeGridIsComputedToItsLastElement) {
  // More groups than any device here takes at once.
  const Sample sample = Random("QuantizeAndDequantize f32:2200003 min=-1 max=3 scale=0.01");
  EXPECT_TRUE(MatchesReference(sample, Parameters::kConstant, Launch{1, 1, 1}));
}

TEST_P(RuntimeTest, ALargeTensorMayExceedOneBinding) {
  // Just over 128 MiB, with channels that do not line up with the windows.
  for (const char* axis : {"-1", "0", "1"}) {
    const Sample sample =
        Random(absl::StrCat("QuantizeAndDequantizeV2 f32:33601x1001 f32: f32: axis=", axis));
    // The extremes are last, where a window could lose them.
    HostTensor data = sample.inputs[0];
    data.SetFloat(data.size() - 1, 11);
    EXPECT_TRUE(MatchesReference(sample, Parameters::kConstant)) << axis;
  }
}

}  // namespace
}  // namespace rung::test
