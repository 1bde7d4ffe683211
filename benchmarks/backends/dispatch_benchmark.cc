// What a replay of a small tensor costs beside an empty kernel through the bare API, by the host's clock.

#include <rung/gpu/timing.h>
#include <rung/tasks/check.h>

#ifdef RUNG_OPENCL
#include <rung/backends/opencl/api.h>
#endif
#ifdef RUNG_VULKAN
#include <rung/backends/vulkan/program.h>
#endif

#include "../on_each_backend.h"

namespace rung {
namespace {

absl::Status TimeBeside(const std::function<absl::Status()>& empty_kernel, Runtime& runtime,
                        benchmark::State& state) {
  RUNG_ASSIGN_OR_RETURN(const OperationSpec* spec, FindOperation("FakeQuantWithMinMaxArgs"));
  RUNG_ASSIGN_OR_RETURN(const Sample sample, RandomSample(*spec, "f32:256", 1));
  RUNG_ASSIGN_OR_RETURN(const PreparedSample prepared, Prepare(sample, Parameters::kConstant));
  RUNG_ASSIGN_OR_RETURN(const std::unique_ptr<Recording> recording,
                        RecordResident(runtime, prepared.operation, prepared.inputs));
  // A GPU takes far longer to change contexts than to run either, so each turn is a burst.
  constexpr int kBurst = 100;
  const auto burst = [](const std::function<absl::Status()>& run) {
    return HostRecording([run] {
      for (int i = 0; i < kBurst; ++i) RUNG_RETURN_IF_ERROR(run());
      return absl::OkStatus();
    });
  };
  HostRecording replays = burst([&] { return recording->Run(); });
  HostRecording empties = burst(empty_kernel);
  RUNG_ASSIGN_OR_RETURN(const std::vector<double> times, MedianTimes({&replays, &empties}, 2));
  while (state.KeepRunning()) state.SetIterationTime(times[0] / kBurst / 1e6);
  state.counters["empty_us"] = times[1] / kBurst;
  state.counters["ratio"] = times[0] / times[1];
  return absl::OkStatus();
}

#ifdef RUNG_OPENCL
absl::Status MeasureOpenCl(Runtime& runtime, benchmark::State& state) {
  using opencl::Create;
  RUNG_ASSIGN_OR_RETURN(const opencl::Api cl, opencl::Api::Load());
  std::array<cl_platform_id, 16> platforms = {};
  cl.GetPlatformIDs(platforms.size(), platforms.data(), nullptr);
  cl_device_id device = nullptr;
  for (cl_platform_id platform : platforms) {
    std::array<cl_device_id, 16> devices = {};
    if (platform != nullptr)
      cl.GetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, devices.size(), devices.data(), nullptr);
    for (cl_device_id candidate : devices) {
      if (device == nullptr &&
          opencl::QueryText(cl.GetDeviceInfo, candidate, CL_DEVICE_NAME) == runtime.info().name)
        device = candidate;
    }
  }
  const char* source = "__kernel void empty() {}";
  RUNG_ASSIGN_OR_RETURN(const auto context, Create("context", cl.CreateContext, cl.ReleaseContext, nullptr, 1,
                                                   &device, nullptr, nullptr));
  RUNG_ASSIGN_OR_RETURN(const auto queue, Create("queue", cl.CreateCommandQueue, cl.ReleaseCommandQueue,
                                                 context.get(), device, 0));
  RUNG_ASSIGN_OR_RETURN(const auto program, Create("program", cl.CreateProgramWithSource, cl.ReleaseProgram,
                                                   context.get(), 1, &source, nullptr));
  RUNG_RETURN_IF_ERROR(
      opencl::Check(cl.BuildProgram(program.get(), 1, &device, "", nullptr, nullptr), "build"));
  RUNG_ASSIGN_OR_RETURN(const auto kernel,
                        Create("kernel", cl.CreateKernel, cl.ReleaseKernel, program.get(), "empty"));
  const auto run = [&] {
    const size_t one = 1;
    const cl_int code =
        cl.EnqueueNDRangeKernel(queue.get(), kernel.get(), 1, nullptr, &one, &one, 0, nullptr, nullptr);
    return opencl::Check(code != CL_SUCCESS ? code : cl.Finish(queue.get()), "run");
  };
  return TimeBeside(run, runtime, state);
}
#endif

#ifdef RUNG_VULKAN
absl::Status MeasureVulkan(Runtime& runtime, benchmark::State& state) {
  RUNG_ASSIGN_OR_RETURN(const std::vector<vulkan::PhysicalDevice> devices, vulkan::ListPhysicalDevices());
  const auto same =
      std::find_if(devices.begin(), devices.end(), [&](auto& d) { return d.name == runtime.info().name; });
  RUNG_ASSIGN_OR_RETURN(const std::shared_ptr<vulkan::Context> vk, vulkan::Context::Create(*same, {}));
  RUNG_ASSIGN_OR_RETURN(
      const std::shared_ptr<Program> program,
      vulkan::VulkanProgram::Create(vk, vulkan::SpirvCompiler(),
                                    {.text = "#version 450\nvoid main() {}", .uniforms = 1}, ""));
  const VkCommandBufferAllocateInfo allocation = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                                  .commandPool = vk->command_pool,
                                                  .commandBufferCount = 1};
  const VkCommandBufferBeginInfo begin = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
  VkCommandBuffer commands = VK_NULL_HANDLE;
  RUNG_VK_CALL(*vk, AllocateCommandBuffers, vk->device, &allocation, &commands);
  RUNG_VK_CALL(*vk, BeginCommandBuffer, commands, &begin);
  vk->CmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE,
                      static_cast<vulkan::VulkanProgram&>(*program).pipeline());
  vk->CmdDispatch(commands, 1, 1, 1);
  RUNG_VK_CALL(*vk, EndCommandBuffer, commands);
  return TimeBeside([&] { return vk->SubmitAndWait({&commands, 1}); }, runtime, state);
}
#endif

void AddBenchmark([[maybe_unused]] Backend backend, [[maybe_unused]] Runtime& runtime) {
#ifdef RUNG_OPENCL
  if (backend == Backend::kOpenCl)
    Register("opencl/replay", [&](benchmark::State& state) { return MeasureOpenCl(runtime, state); });
#endif
#ifdef RUNG_VULKAN
  if (backend == Backend::kVulkan)
    Register("vulkan/replay", [&](benchmark::State& state) { return MeasureVulkan(runtime, state); });
#endif
}

}  // namespace
}  // namespace rung

int main(int argc, char** argv) { return rung::RunOnEachBackend(argc, argv, rung::AddBenchmark); }
