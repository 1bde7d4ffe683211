#pragma once

#include <rung/backends/vulkan/api.h>
#include <rung/gpu/device_info.h>

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace rung::vulkan {

struct PhysicalDevice {
  std::shared_ptr<Instance> instance;
  VkPhysicalDevice handle = VK_NULL_HANDLE;
  std::string name;
  uint32_t queue_family = 0;
  uint32_t timestamp_bits = 0;
  double timestamp_period_ns = 0;
};

// Those with Vulkan 1.1 and a compute queue.
absl::StatusOr<std::vector<PhysicalDevice>> ListPhysicalDevices();

// A logical device and its one queue. Everything made from it holds a reference to it.
struct Context : DeviceApi {
  static absl::StatusOr<std::shared_ptr<Context>> Create(const PhysicalDevice& physical,
                                                         const Target& target);
  Context() = default;
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();

  // Records `commands`, then a barrier that orders them before later submissions and the host's reads.
  // A null `buffer` is allocated first; it is the caller's to free, also after an error.
  absl::Status Record(VkCommandBuffer& buffer, bool host_may_read,
                      const std::function<void()>& commands) const;
  // Makes what dispatches have written visible to those that follow.
  void Barrier(VkCommandBuffer buffer) const;
  // Each is a submission of its own.
  absl::Status SubmitAndWait(std::span<const VkCommandBuffer> buffers) const;

  PhysicalDevice physical;
  VkPhysicalDeviceMemoryProperties memory = {};
  VkDevice device = VK_NULL_HANDLE;
  VkQueue queue = VK_NULL_HANDLE;
  VkCommandPool command_pool = VK_NULL_HANDLE;
  VkFence fence = VK_NULL_HANDLE;
};

}  // namespace rung::vulkan
