#pragma once

#include <rung/base/status.h>

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

#include <memory>

// clang-format off
#define RUNG_VULKAN_INSTANCE_FUNCTIONS(X)                                                               \
  X(DestroyInstance) X(EnumeratePhysicalDevices) X(EnumerateDeviceExtensionProperties)                  \
  X(GetPhysicalDeviceProperties) X(GetPhysicalDeviceProperties2) X(GetPhysicalDeviceMemoryProperties)   \
  X(GetPhysicalDeviceFeatures2) X(GetPhysicalDeviceQueueFamilyProperties) X(CreateDevice)               \
  X(GetDeviceProcAddr)

#define RUNG_VULKAN_DEVICE_FUNCTIONS(X)                                                                 \
  X(DestroyDevice) X(GetDeviceQueue) X(QueueSubmit) X(QueueWaitIdle)                                    \
  X(CreateFence) X(DestroyFence) X(WaitForFences) X(ResetFences)                                        \
  X(CreateBuffer) X(DestroyBuffer) X(GetBufferMemoryRequirements) X(BindBufferMemory)                   \
  X(AllocateMemory) X(FreeMemory) X(MapMemory)                                                          \
  X(CreateShaderModule) X(DestroyShaderModule) X(CreateComputePipelines) X(DestroyPipeline)             \
  X(CreatePipelineLayout) X(DestroyPipelineLayout)                                                      \
  X(CreatePipelineCache) X(DestroyPipelineCache) X(GetPipelineCacheData)                                \
  X(CreateDescriptorSetLayout) X(DestroyDescriptorSetLayout) X(CreateDescriptorPool)                    \
  X(DestroyDescriptorPool) X(AllocateDescriptorSets) X(UpdateDescriptorSets)                            \
  X(CreateQueryPool) X(DestroyQueryPool) X(GetQueryPoolResults)                                         \
  X(CreateCommandPool) X(DestroyCommandPool) X(AllocateCommandBuffers) X(FreeCommandBuffers)            \
  X(BeginCommandBuffer) X(EndCommandBuffer) X(CmdBindPipeline) X(CmdBindDescriptorSets)                 \
  X(CmdPushConstants) X(CmdDispatch) X(CmdCopyBuffer) X(CmdPipelineBarrier) X(CmdResetQueryPool)        \
  X(CmdWriteTimestamp)
// clang-format on

namespace rung::vulkan {

#define RUNG_DECLARE(name) PFN_vk##name name = nullptr;  // NOLINT(bugprone-macro-parentheses)

// A Vulkan 1.1 instance with its functions, without their "vk".
struct Instance {
  static absl::StatusOr<std::shared_ptr<Instance>> Create();
  // The host's, which it does not destroy. A null `find` stands for the system's loader.
  static absl::StatusOr<std::shared_ptr<Instance>> Adopt(VkInstance handle, PFN_vkGetInstanceProcAddr find);
  Instance() = default;
  Instance(const Instance&) = delete;
  Instance& operator=(const Instance&) = delete;
  ~Instance();

  VkInstance handle = VK_NULL_HANDLE;
  bool is_hosts = false;
  RUNG_DECLARE(GetInstanceProcAddr)
  RUNG_VULKAN_INSTANCE_FUNCTIONS(RUNG_DECLARE)
};

// One device's functions, which bypass the loader.
struct DeviceApi {
  void Load(const Instance& instance, VkDevice device);

  RUNG_VULKAN_DEVICE_FUNCTIONS(RUNG_DECLARE)
};

#undef RUNG_DECLARE

// An error that names the call and the cause, unless `result` is VK_SUCCESS.
absl::Status Check(VkResult result, const char* call);

// Calls one of the vkCreate functions. A failed one may leave anything in its result, which must not be
// destroyed.
template <typename Function, typename Info, typename Handle>
absl::Status Create(const char* call, Function create, VkDevice device, const Info& info, Handle& handle) {
  Handle created = VK_NULL_HANDLE;
  RUNG_RETURN_IF_ERROR(Check(create(device, &info, nullptr, &created), call));
  handle = created;
  return absl::OkStatus();
}

}  // namespace rung::vulkan

// Calls `name` of `api`, and returns from the enclosing function if it fails.
#define RUNG_VK_CALL(api, name, ...) \
  RUNG_RETURN_IF_ERROR(::rung::vulkan::Check((api).name(__VA_ARGS__), "vk" #name))

// Makes `handle` a new `kind` of object on the device of `context`, and returns likewise.
#define RUNG_VK_CREATE(context, kind, info, handle) \
  RUNG_RETURN_IF_ERROR(                             \
      ::rung::vulkan::Create("vkCreate" #kind, (context).Create##kind, (context).device, info, handle))
