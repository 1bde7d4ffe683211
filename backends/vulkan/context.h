#pragma once

#include <rung/backends/vulkan/api.h>
#include <rung/gpu/device_info.h>

#include <absl/functional/function_ref.h>

#include <memory>
#include <optional>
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

// Refuses one without Vulkan 1.1, and a family that cannot compute. By default, the first that can.
absl::StatusOr<PhysicalDevice> Examine(std::shared_ptr<Instance> instance, VkPhysicalDevice handle,
                                       std::optional<uint32_t> queue_family = std::nullopt);

// A logical device and its one queue. Everything made from it holds a reference to it.
struct Context : DeviceApi {
  static absl::StatusOr<std::shared_ptr<Context>> Create(const PhysicalDevice& physical,
                                                         const Target& target);
  // On a device that is there already. It is destroyed with the context, unless the instance is the host's.
  static absl::StatusOr<std::shared_ptr<Context>> Create(const PhysicalDevice& physical, VkDevice device,
                                                         VkQueue queue);
  Context() = default;
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();

  // Adds `commands`, and barriers that order them with other work on the queue and before the CPU's reads.
  void AddOrdered(VkCommandBuffer buffer, bool host_may_read, absl::FunctionRef<void()> commands) const;
  // The same as the whole of a buffer. A null `buffer` is allocated first; it is the caller's to free, also
  // after an error.
  absl::Status Record(VkCommandBuffer& buffer, bool host_may_read, absl::FunctionRef<void()> commands) const;
  // Makes what dispatches have written visible to those that follow.
  void Barrier(VkCommandBuffer buffer) const;
  // Each is a submission of its own, and the last signals `done`. After a failure nothing is left running.
  absl::Status Submit(std::span<const VkCommandBuffer> buffers, VkFence done) const;
  absl::Status Wait(VkFence done) const;
  absl::Status SubmitAndWait(std::span<const VkCommandBuffer> buffers) const;
  // Waits for submissions that nobody may have waited for.
  absl::Status Settle();

  PhysicalDevice physical;
  VkPhysicalDeviceMemoryProperties memory = {};
  VkDevice device = VK_NULL_HANDLE;
  VkQueue queue = VK_NULL_HANDLE;
  VkCommandPool command_pool = VK_NULL_HANDLE;
  VkFence fence = VK_NULL_HANDLE;
  bool is_settled = true;
};

}  // namespace rung::vulkan
