#include <rung/backends/opencl/embedding.h>
#include <rung/backends/vulkan/embedding.h>

#include "../../examples/opencl_host.h"
#include "../../examples/vulkan_host.h"
#include "small_model.h"

namespace rung::test {
namespace {

using enum DataType;

constexpr int kCount = SmallModel::kElements;
constexpr int64_t kBytes = 4 * kCount;
// A multiple of every device's alignment.
constexpr int64_t kStride = 4096;

// The same few verbs for both APIs.
struct OnOpenCl {
  DeviceTensor Tensor(const TensorDef& def, cl_mem buffer, int64_t offset = 0) {
    return Must(Wrap(def, buffer, offset));
  }
  absl::StatusOr<DeviceTensor> Wrap(const TensorDef& def, cl_mem buffer, int64_t offset) const {
    return opencl::Wrap(*runtime, def, buffer, offset);
  }
  void Launch(const char* statement, cl_mem buffer) { host.Launch(statement, buffer, kCount); }
  static void Start(Recording& recording) { clReleaseEvent(Must(opencl::Enqueue(recording))); }

  OpenClHost host;
  std::unique_ptr<Runtime> runtime = Must(opencl::AdoptRuntime(host.queue()));
};

struct OnVulkan {
  DeviceTensor Tensor(const TensorDef& def, VkBuffer buffer, int64_t offset = 0) {
    return Must(Wrap(def, buffer, offset));
  }
  absl::StatusOr<DeviceTensor> Wrap(const TensorDef& def, VkBuffer buffer, int64_t offset) const {
    return vulkan::Wrap(*runtime, def, buffer, 8 * kStride, offset);
  }
  void Launch(const char* statement, VkBuffer buffer) {
    VkCommandBuffer commands = host.Begin();
    host.Dispatch(commands, statement, buffer, kCount);
    host.Submit(commands);
  }
  static void Start(Recording& recording) { Must(vulkan::Submit(recording)); }
  vulkan::HostDevice Handles() const {
    return {host.instance, host.physical_device, host.device, VulkanHost::kQueueFamily, host.queue};
  }

  VulkanHost host;
  std::unique_ptr<Runtime> runtime = Must(vulkan::AdoptRuntime(Handles()));
};

template <typename Api>
class Embedding : public testing::Test {
 protected:
  auto NewBuffer() { return api_.host.NewBuffer(8 * kStride); }

  Api api_;
  const SmallModel model_;
  const TensorDef def_ = model_.input.def();
};
using Apis = testing::Types<OnOpenCl, OnVulkan>;
TYPED_TEST_SUITE(Embedding, Apis, );

std::vector<float> ValuesOf(const HostTensor& tensor) {
  std::vector<float> values(tensor.size());
  for (size_t i = 0; i < values.size(); ++i) values[i] = tensor.GetFloat(i);
  return values;
}

TYPED_TEST(Embedding, RunsBetweenTheHostsKernelsOnARingOfBuffers) {
  auto& api = this->api_;
  Executable executable = Must(this->model_.Compile(*api.runtime));
  const int compilations = api.runtime->compilations();
  const std::array frames = {this->NewBuffer(), this->NewBuffer()};
  const std::array results = {this->NewBuffer(), this->NewBuffer()};
  std::vector<std::unique_ptr<Recording>> ring(2);
  for (const int i : {0, 1})
    ring[i] =
        Must(executable.RecordOn({api.Tensor(this->def_, frames[i])}, {api.Tensor(this->def_, results[i])}));
  for (int turn = 0; turn < 4; ++turn) {
    api.Launch(turn % 2 == 0 ? "x[i] = i;" : "x[i] = 2 * i;", frames[turn % 2]);
    api.Start(*ring[turn % 2]);
    api.Launch("x[i] += 1;", results[turn % 2]);
  }
  for (const int i : {0, 1}) {
    std::vector<float> values(kCount);
    api.host.Read(results[i], values.data(), kBytes);
    EXPECT_EQ(values, Ramp(kCount, 8, 4 + 2 * i));
  }
  EXPECT_EQ(api.runtime->compilations(), compilations);
}

TYPED_TEST(Embedding, CallsThatWaitSeeWhatWasOnlyStarted) {
  auto& api = this->api_;
  Executable executable = Must(this->model_.Compile(*api.runtime));
  const auto frame = this->NewBuffer();
  auto recording = Must(executable.RecordOn({api.Tensor(this->def_, frame)}, executable.outputs()));
  api.Launch("x[i] = i;", frame);
  api.Start(*recording);
  api.Start(*recording);
  EXPECT_EQ(ValuesOf(Must(api.runtime->Download(executable.outputs()[0]))), ValuesOf(this->model_.expected));
  api.Start(*recording);
  Must(recording->RunTimed());
  api.Start(*recording);
  recording.reset();
}

TYPED_TEST(Embedding, BindLetsRunSkipTheHostsBuffers) {
  auto& api = this->api_;
  Executable executable = Must(this->model_.Compile(*api.runtime));
  std::vector<float> values(kCount);
  const std::span<const std::byte> nothing[1];
  const std::span<std::byte> outputs[] = {std::as_writable_bytes(std::span(values))};
  EXPECT_TRUE(FailsWith(executable.Run(nothing, outputs), "got 0 bytes"));
  const auto frame = this->NewBuffer();
  Must(executable.Bind({api.Tensor(this->def_, frame)}, executable.outputs()));
  api.Launch("x[i] = 2 * i;", frame);
  Must(executable.Run(nothing, outputs));
  EXPECT_EQ(values, Ramp(kCount, 7, 6));
  Must(this->model_.Run(executable));
}

TYPED_TEST(Embedding, AnyOutputCanBeAPartOfTheHostsBuffer) {
  auto& api = this->api_;
  const NetworkBuilder b;
  const LayerOr x = b.Input("x", kFloat32, {3});
  const LayerOr sum = b.Add(x, x);
  const std::vector<LayerOr> ends = {b.Slice(sum, {0}, {1}, {1}),
                                     x,
                                     sum,
                                     b.Reshape(sum, {3, 1}),
                                     b.Constant(std::vector{5.0f}),
                                     b.Add(sum, x)};
  for (size_t i = 0; i < ends.size(); ++i) Must(b.Output(absl::StrCat(i), ends[i]));
  Executable executable = Must(Executable::Compile(*api.runtime, *b.Network()));

  std::vector<float> memory(8 * kStride / 4, -1);
  std::ranges::copy(std::array{1, 2, 3}, memory.begin());
  const auto buffer = this->NewBuffer();
  api.host.Write(buffer, memory.data(), 8 * kStride);
  std::vector<DeviceTensor> outputs;
  for (const DeviceTensor& own : executable.outputs())
    outputs.push_back(api.Tensor(own.def(), buffer, kStride * (1 + std::ssize(outputs))));
  Must(executable.Bind({api.Tensor(executable.inputs()[0].def(), buffer)}, outputs));
  Must(executable.Replay());

  std::vector<float> expected = memory;
  const std::vector<std::vector<float>> results = {{2}, {1, 2, 3}, {2, 4, 6}, {2, 4, 6}, {5}, {3, 6, 9}};
  for (size_t i = 0; i < results.size(); ++i) std::ranges::copy(results[i], &expected[(1 + i) * kStride / 4]);
  api.host.Read(buffer, memory.data(), 8 * kStride);
  EXPECT_EQ(memory, expected);
}

TYPED_TEST(Embedding, RefusesWhatDoesNotFit) {
  auto& api = this->api_;
  const TensorDef& def = this->def_;
  const auto buffer = this->NewBuffer();
  EXPECT_TRUE(FailsWith(api.Wrap(def, nullptr, 0), "null"));
  EXPECT_TRUE(FailsWith(api.Wrap(def, buffer, 4), "not a multiple"));
  EXPECT_TRUE(FailsWith(api.Wrap(Def(kInt8, {0}), buffer, 0), "empty"));
  for (const int64_t offset : {-kStride, 8 * kStride, INT64_MAX})
    EXPECT_TRUE(FailsWith(api.Wrap(def, buffer, offset), "do not lie within"));

  Executable executable = Must(this->model_.Compile(*api.runtime));
  EXPECT_TRUE(FailsWith(executable.Bind({api.Tensor(def, buffer)}, {api.Tensor(def, buffer)}), "overlaps"));
  EXPECT_TRUE(FailsWith(executable.Bind({}, executable.outputs()), "there are 1 inputs"));
  EXPECT_TRUE(
      FailsWith(executable.Bind(executable.inputs(), {api.Tensor(Def(kInt8, {4}), buffer)}), "output 0"));
  Must(this->model_.Run(executable));
}

TEST(OpenClEmbedding, WaitsForEventsWithoutBlockingTheCaller) {
  OnOpenCl api;
  const SmallModel model;
  Executable executable = Must(model.Compile(*api.runtime));
  Must(api.runtime->Upload(model.input, executable.inputs()[0]));
  const auto recording = Must(executable.RecordOn(executable.inputs(), executable.outputs()));
  cl_event gate = clCreateUserEvent(api.host.context(), nullptr);
  cl_event done = Must(opencl::Enqueue(*recording, {&gate, 1}));
  cl_int state = CL_COMPLETE;
  clGetEventInfo(done, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof(state), &state, nullptr);
  EXPECT_GT(state, CL_RUNNING);
  clSetUserEventStatus(gate, CL_COMPLETE);
  EXPECT_EQ(clWaitForEvents(1, &done), CL_SUCCESS);
  EXPECT_EQ(ValuesOf(Must(api.runtime->Download(executable.outputs()[0]))), ValuesOf(model.expected));
  for (cl_event event : {gate, done}) clReleaseEvent(event);
  EXPECT_TRUE(FailsWith(vulkan::Submit(*recording), "not a Vulkan one"));
}

TEST(OpenClEmbedding, ChecksQueuesAndBuffers) {
  OnOpenCl api;
  OpenClHost other(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
  const SmallModel model;
  const TensorDef& def = model.input.def();
  EXPECT_TRUE(FailsWith(opencl::AdoptRuntime(other.queue()), "out of order"));
  EXPECT_TRUE(FailsWith(api.Wrap(def, other.NewBuffer(kBytes), 0), "another context"));

  Executable executable = Must(model.Compile(*api.runtime));
  const DeviceTensor read_only = api.Tensor(def, api.host.NewBuffer(kBytes, CL_MEM_READ_ONLY));
  const DeviceTensor write_only = api.Tensor(def, api.host.NewBuffer(kBytes, CL_MEM_WRITE_ONLY));
  EXPECT_TRUE(FailsWith(executable.RecordOn(executable.inputs(), {read_only}), "CL_MEM_READ_ONLY"));
  EXPECT_TRUE(FailsWith(executable.RecordOn({write_only}, executable.outputs()), "CL_MEM_WRITE_ONLY"));

  cl_mem whole = api.host.NewBuffer(2 * kStride);
  const cl_buffer_region region = {kStride, kBytes};
  cl_mem part = clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, nullptr);
  EXPECT_TRUE(
      FailsWith(executable.RecordOn({api.Tensor(def, whole, kStride)}, {api.Tensor(def, part)}), "overlaps"));
  Must(executable.Bind({read_only}, {api.Tensor(def, part)}));
  Must(model.Run(executable));
  std::vector<float> values(kCount);
  api.host.Read(part, values.data(), kBytes);
  EXPECT_EQ(values, ValuesOf(model.expected));
  clReleaseMemObject(part);
}

TEST(VulkanEmbedding, TheFenceWaitsForWorkThatTheHostHoldsBack) {
  OnVulkan api;
  const SmallModel model;
  Executable executable = Must(model.Compile(*api.runtime));
  Must(api.runtime->Upload(model.input, executable.inputs()[0]));
  const auto recording = Must(executable.RecordOn(executable.inputs(), executable.outputs()));
  const VkEventCreateInfo info = {VK_STRUCTURE_TYPE_EVENT_CREATE_INFO};
  VkEvent gate = VK_NULL_HANDLE;
  vkCreateEvent(api.host.device, &info, nullptr, &gate);
  VkCommandBuffer commands = api.host.Begin();
  vkCmdWaitEvents(commands, 1, &gate, VK_PIPELINE_STAGE_HOST_BIT, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0,
                  nullptr, 0, nullptr, 0, nullptr);
  api.host.Submit(commands);
  VkFence done = Must(vulkan::Submit(*recording));
  EXPECT_EQ(vkGetFenceStatus(api.host.device, done), VK_NOT_READY);
  vkSetEvent(api.host.device, gate);
  EXPECT_EQ(vkWaitForFences(api.host.device, 1, &done, VK_TRUE, UINT64_MAX), VK_SUCCESS);
  EXPECT_EQ(ValuesOf(Must(api.runtime->Download(executable.outputs()[0]))), ValuesOf(model.expected));
  vkDestroyEvent(api.host.device, gate, nullptr);
  EXPECT_TRUE(FailsWith(opencl::Enqueue(*recording), "not an OpenCL one"));
}

TEST(VulkanEmbedding, UsesOnlyWhatTheHostEnabled) {
  const OnVulkan api;
  const Target& target = api.runtime->info().target;
  EXPECT_FALSE(target.features.dot_khr || target.features.tiles_khr || target.declares_rounding ||
               target.declares_specials);
  vulkan::HostDevice wrong = api.Handles();
  wrong.queue_family = 99;
  EXPECT_TRUE(FailsWith(vulkan::AdoptRuntime(wrong), "queue family 99"));
  EXPECT_TRUE(FailsWith(vulkan::AdoptRuntime({}), "null"));
}

TEST(VulkanEmbedding, UsesWhatTheHostEnabled) {
  const Target offered = Must(OpenRuntime({.backend = Backend::kVulkan}))->info().target;
  const vulkan::EnabledFeatures enabled = {offered.declares_rounding || offered.declares_specials,
                                           offered.features.dot_khr};
  std::vector<const char*> extensions;
  if (enabled.float_controls) extensions.push_back(VK_KHR_SHADER_FLOAT_CONTROLS_EXTENSION_NAME);
  if (enabled.integer_dot_product) extensions.push_back(VK_KHR_SHADER_INTEGER_DOT_PRODUCT_EXTENSION_NAME);
  const VkPhysicalDeviceShaderIntegerDotProductFeatures dots = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_INTEGER_DOT_PRODUCT_FEATURES, nullptr, VK_TRUE};
  const VulkanHost host(extensions, enabled.integer_dot_product ? &dots : nullptr);
  const auto runtime =
      Must(vulkan::AdoptRuntime({host.instance, host.physical_device, host.device, VulkanHost::kQueueFamily,
                                 host.queue, enabled, vkGetInstanceProcAddr}));
  EXPECT_EQ(runtime->info().target.features.dot_khr, offered.features.dot_khr);
  EXPECT_EQ(runtime->info().target.declares_specials, offered.declares_specials);
  Must(SmallModel().CompileAndRun(*runtime));
}

}  // namespace
}  // namespace rung::test
