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
  explicit VulkanBuffer(std::shared_ptr<Context> context) : context_(std::move(context)) {}
  ~VulkanBuffer() override;

  VkBuffer handle() const { return handle_; }
  // Null unless the host can reach it. The memory is coherent.
  std::byte* mapped() const { return static_cast<std::byte*>(mapped_); }

 private:
  std::shared_ptr<Context> context_;
  VkBuffer handle_ = VK_NULL_HANDLE;
  VkDeviceMemory memory_ = VK_NULL_HANDLE;
  void* mapped_ = nullptr;
};

}  // namespace rung::vulkan
