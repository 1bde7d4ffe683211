#include <rung/backends/vulkan/context.h>

#include <rung/backends/vulkan/matrices.h>

#include <algorithm>

namespace rung::vulkan {
namespace {

constexpr VkPipelineStageFlags kWorkStages =
    VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT;
constexpr VkAccessFlags kWrites = VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT;
constexpr VkAccessFlags kReads = VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_TRANSFER_READ_BIT;

bool FindComputeQueue(PhysicalDevice& device) {
  uint32_t count = 0;
  device.instance->GetPhysicalDeviceQueueFamilyProperties(device.handle, &count, nullptr);
  std::vector<VkQueueFamilyProperties> families(count);
  device.instance->GetPhysicalDeviceQueueFamilyProperties(device.handle, &count, families.data());
  const auto found = std::find_if(families.begin(), families.end(),
                                  [](auto& f) { return f.queueFlags & VK_QUEUE_COMPUTE_BIT; });
  if (found == families.end()) return false;
  device.queue_family = found - families.begin();
  device.timestamp_bits = found->timestampValidBits;
  return true;
}

}  // namespace

absl::StatusOr<std::vector<PhysicalDevice>> ListPhysicalDevices() {
  RUNG_ASSIGN_OR_RETURN(const std::shared_ptr<Instance> instance, Instance::Create());
  uint32_t count = 0;
  RUNG_VK_CALL(*instance, EnumeratePhysicalDevices, instance->handle, &count, nullptr);
  std::vector<VkPhysicalDevice> handles(count);
  RUNG_VK_CALL(*instance, EnumeratePhysicalDevices, instance->handle, &count, handles.data());
  std::vector<PhysicalDevice> found;
  for (VkPhysicalDevice handle : handles) {
    VkPhysicalDeviceProperties properties;
    instance->GetPhysicalDeviceProperties(handle, &properties);
    PhysicalDevice device = {instance, handle, properties.deviceName};
    device.timestamp_period_ns = properties.limits.timestampPeriod;
    if (properties.apiVersion >= VK_API_VERSION_1_1 && FindComputeQueue(device)) found.push_back(device);
  }
  return found;
}

absl::StatusOr<std::shared_ptr<Context>> Context::Create(const PhysicalDevice& physical,
                                                         const Target& target) {
  const float priority = 1;
  const VkDeviceQueueCreateInfo queue = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                         .queueFamilyIndex = physical.queue_family,
                                         .queueCount = 1,
                                         .pQueuePriorities = &priority};
  std::vector<const char*> extensions;
  if (target.features.tiles_khr) extensions = {std::begin(kMatrixExtensions), std::end(kMatrixExtensions)};
  if (target.declares_rounding || target.declares_specials)
    extensions.push_back(VK_KHR_SHADER_FLOAT_CONTROLS_EXTENSION_NAME);
  if (target.features.dot_khr) extensions.push_back(VK_KHR_SHADER_INTEGER_DOT_PRODUCT_EXTENSION_NAME);
  VkPhysicalDeviceShaderIntegerDotProductFeatures dots = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_INTEGER_DOT_PRODUCT_FEATURES, nullptr, VK_TRUE};
  void* const others = target.features.dot_khr ? &dots : nullptr;
  MatrixFeatures matrices(others);
  const VkDeviceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                   .pNext = target.features.tiles_khr ? matrices.chain() : others,
                                   .queueCreateInfoCount = 1,
                                   .pQueueCreateInfos = &queue,
                                   .enabledExtensionCount = static_cast<uint32_t>(extensions.size()),
                                   .ppEnabledExtensionNames = extensions.data()};
  VkDevice device = VK_NULL_HANDLE;
  RUNG_VK_CALL(*physical.instance, CreateDevice, physical.handle, &info, nullptr, &device);
  auto context = std::make_shared<Context>();
  context->physical = physical;
  context->device = device;
  context->Load(*physical.instance, device);
  physical.instance->GetPhysicalDeviceMemoryProperties(physical.handle, &context->memory);
  context->GetDeviceQueue(device, physical.queue_family, 0, &context->queue);

  const VkCommandPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                        .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                                        .queueFamilyIndex = physical.queue_family};
  RUNG_VK_CALL(*context, CreateCommandPool, device, &pool, nullptr, &context->command_pool);
  const VkFenceCreateInfo fence = {VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
  RUNG_VK_CALL(*context, CreateFence, device, &fence, nullptr, &context->fence);
  return context;
}

Context::~Context() {
  DestroyFence(device, fence, nullptr);
  DestroyCommandPool(device, command_pool, nullptr);
  DestroyDevice(device, nullptr);
}

absl::Status Context::Record(VkCommandBuffer& buffer, bool host_may_read,
                             const std::function<void()>& commands) const {
  const VkCommandBufferAllocateInfo allocation = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                                  .commandPool = command_pool,
                                                  .commandBufferCount = 1};
  if (buffer == VK_NULL_HANDLE) RUNG_VK_CALL(*this, AllocateCommandBuffers, device, &allocation, &buffer);
  const VkCommandBufferBeginInfo begin = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
  RUNG_VK_CALL(*this, BeginCommandBuffer, buffer, &begin);
  commands();
  const VkAccessFlags host_access = host_may_read ? VK_ACCESS_HOST_READ_BIT : 0;
  const VkPipelineStageFlags host_stage = host_may_read ? VK_PIPELINE_STAGE_HOST_BIT : 0;
  const VkMemoryBarrier barrier = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, kWrites,
                                   kReads | kWrites | host_access};
  CmdPipelineBarrier(buffer, kWorkStages, kWorkStages | host_stage, 0, 1, &barrier, 0, nullptr, 0, nullptr);
  return Check(EndCommandBuffer(buffer), "vkEndCommandBuffer");
}

void Context::Barrier(VkCommandBuffer buffer) const {
  const VkMemoryBarrier barrier = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, VK_ACCESS_SHADER_WRITE_BIT,
                                   VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT};
  CmdPipelineBarrier(buffer, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, 0, 1,
                     &barrier, 0, nullptr, 0, nullptr);
}

absl::Status Context::SubmitAndWait(std::span<const VkCommandBuffer> buffers) const {
  RUNG_VK_CALL(*this, ResetFences, device, 1, &fence);
  for (const VkCommandBuffer& buffer : buffers) {
    const VkSubmitInfo submit = {
        .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &buffer};
    const VkResult result =
        QueueSubmit(queue, 1, &submit, &buffer == &buffers.back() ? fence : VK_NULL_HANDLE);
    // Nothing may be left running.
    if (result != VK_SUCCESS) QueueWaitIdle(queue);
    RUNG_RETURN_IF_ERROR(Check(result, "vkQueueSubmit"));
  }
  return Check(WaitForFences(device, 1, &fence, VK_TRUE, UINT64_MAX), "vkWaitForFences");
}

}  // namespace rung::vulkan
