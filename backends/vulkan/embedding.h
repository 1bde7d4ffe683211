#pragma once

#include <rung/gpu/runtime.h>

#include <vulkan/vulkan_core.h>

// rung among a host's own Vulkan objects. See docs/embedding.md.

namespace rung::vulkan {

// What the host enabled when it made its device. rung uses nothing else, and gives the same bits without.
struct EnabledFeatures {
  // VK_KHR_shader_float_controls.
  bool float_controls = false;
  // VK_KHR_shader_integer_dot_product, with shaderIntegerDotProduct.
  bool integer_dot_product = false;
  // VK_KHR_cooperative_matrix, with cooperativeMatrix, vulkanMemoryModel, shaderInt8, computeFullSubgroups
  // and their extensions.
  bool cooperative_matrices = false;
};

// These must outlive the runtime and all that is made from it.
struct HostDevice {
  // Made for Vulkan 1.1 or later.
  VkInstance instance = VK_NULL_HANDLE;
  VkPhysicalDevice physical_device = VK_NULL_HANDLE;
  VkDevice device = VK_NULL_HANDLE;
  // No other thread may use the queue during a call of rung's.
  uint32_t queue_family = 0;
  VkQueue queue = VK_NULL_HANDLE;
  EnabledFeatures enabled;
  // By default, that of the system's loader.
  PFN_vkGetInstanceProcAddr get_instance_proc_addr = nullptr;
};

absl::StatusOr<std::unique_ptr<Runtime>> AdoptRuntime(const HostDevice& host,
                                                      const RuntimeOptions& options = {});

// A tensor over `def.device_bytes()` of a storage buffer of that device, which must outlive every use of it.
// Nothing is copied. `offset` is a multiple of the device's binding alignment. Upload and Download need the
// buffer's transfer usages.
absl::StatusOr<DeviceTensor> Wrap(Runtime& runtime, const TensorDef& def, VkBuffer buffer,
                                  int64_t buffer_bytes, int64_t offset = 0);

// Starts the recording, behind all that the queue holds, and waits only for its previous start. The fence
// tells its end. It is the recording's, which resets it at the next Submit: wait on it, and no more.
absl::StatusOr<VkFence> Submit(Recording& recording);

// Adds the recording to a command buffer of the adopted queue's family, outside a render pass, with barriers
// against all before and after it. It changes the compute pipeline, descriptor set 0 and the push constants.
// The recording must outlive every run of those commands.
absl::Status RecordInto(const Recording& recording, VkCommandBuffer commands);

}  // namespace rung::vulkan
