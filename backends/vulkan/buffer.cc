#include <rung/backends/vulkan/buffer.h>

namespace rung::vulkan {
namespace {

constexpr VkMemoryPropertyFlags kLocal = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
constexpr VkMemoryPropertyFlags kMappable =
    VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
// The host reads uncached memory many times more slowly.
constexpr VkMemoryPropertyFlags kCached = VK_MEMORY_PROPERTY_HOST_CACHED_BIT;

// Best first. Vulkan promises a type for each list's last entry.
std::vector<VkMemoryPropertyFlags> Preferences(VulkanBuffer::Placement placement) {
  if (placement == VulkanBuffer::Placement::kStaging) return {kMappable | kCached, kMappable};
  if (placement == VulkanBuffer::Placement::kUnified)
    return {kLocal | kMappable | kCached, kLocal | kMappable, kLocal};
  return {kLocal};
}

}  // namespace

absl::StatusOr<std::shared_ptr<VulkanBuffer>> VulkanBuffer::Create(std::shared_ptr<Context> context,
                                                                   int64_t bytes, Placement placement) {
  const Context& vk = *context;
  auto buffer = std::make_shared<VulkanBuffer>(std::move(context));
  const VkBufferCreateInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                   .size = static_cast<VkDeviceSize>(bytes),
                                   .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
                                            VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                                            VK_BUFFER_USAGE_TRANSFER_DST_BIT};
  RUNG_VK_CREATE(vk, Buffer, info, buffer->handle_);
  VkMemoryRequirements needs;
  vk.GetBufferMemoryRequirements(vk.device, buffer->handle_, &needs);
  for (const VkMemoryPropertyFlags wanted : Preferences(placement)) {
    for (uint32_t index = 0; index < vk.memory.memoryTypeCount; ++index) {
      const VkMemoryType& type = vk.memory.memoryTypes[index];
      const bool is_allowed =
          (needs.memoryTypeBits >> index & 1) && needs.size <= vk.memory.memoryHeaps[type.heapIndex].size;
      if (!is_allowed || (type.propertyFlags & wanted) != wanted) continue;
      const VkMemoryAllocateInfo allocation = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, nullptr, needs.size,
                                               index};
      VkDeviceMemory memory = VK_NULL_HANDLE;
      const VkResult result = vk.AllocateMemory(vk.device, &allocation, nullptr, &memory);
      // The mappable part of device memory can be a small heap that fills first.
      if (result == VK_ERROR_OUT_OF_DEVICE_MEMORY) break;
      RUNG_RETURN_IF_ERROR(Check(result, "vkAllocateMemory"));
      buffer->memory_ = memory;
      RUNG_VK_CALL(vk, BindBufferMemory, vk.device, buffer->handle_, memory, 0);
      if (wanted & kMappable)
        RUNG_VK_CALL(vk, MapMemory, vk.device, memory, 0, VK_WHOLE_SIZE, 0, &buffer->mapped_);
      return buffer;
    }
  }
  return OverLimit("the device has no memory left for ", bytes, " bytes");
}

VulkanBuffer::~VulkanBuffer() {
  if (is_hosts) return;
  context_->DestroyBuffer(context_->device, handle_, nullptr);
  context_->FreeMemory(context_->device, memory_, nullptr);
}

}  // namespace rung::vulkan
