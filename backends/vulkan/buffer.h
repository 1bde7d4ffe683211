#pragma once

#include <rung/backends/vulkan/context.h>
#include <rung/gpu/device.h>

namespace rung::vulkan {

class VulkanBuffer final : public Buffer {
 public:
  enum class Placement {
    // Reached through a staging buffer.
    kDevice,
    // Device memory that the host can map, or kDevice if there is none.
    kUnified,
    kStaging,
  };

  static absl::StatusOr<std::shared_ptr<VulkanBuffer>> Create(std::shared_ptr<Context> context, int64_t bytes,
                                                              Placement placement);
  // With a handle, it stands for that buffer of the host's.
  explicit VulkanBuffer(std::shared_ptr<Context> context, VkBuffer handle = VK_NULL_HANDLE)
      : context_(std::move(context)), handle_(handle) {}
  ~VulkanBuffer() override;

  VkBuffer handle() const { return handle_; }
  // Null unless the host can reach it. The memory is coherent.
  std::byte* mapped() const { return static_cast<std::byte*>(mapped_); }

 private:
  std::shared_ptr<Context> context_;
  VkBuffer handle_;
  VkDeviceMemory memory_ = VK_NULL_HANDLE;
  void* mapped_ = nullptr;
};

}  // namespace rung::vulkan
