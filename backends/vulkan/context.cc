#include <rung/backends/vulkan/context.h>

#include <rung/backends/vulkan/matrices.h>

#include <algorithm>

namespace rung::vulkan {
namespace {

constexpr VkPipelineStageFlags kWorkStages =
    VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT;
constexpr VkAccessFlags kWrites = VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT;
constexpr VkAccessFlags kReads = VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_TRANSFER_READ_BIT;
constexpr VkPipelineStageFlags kAllStages = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
constexpr VkAccessFlags kAllAccess = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT;

}  // namespace

absl::StatusOr<PhysicalDevice> Examine(std::shared_ptr<Instance> instance, VkPhysicalDevice handle,
                                       std::optional<uint32_t> queue_family) {
  VkPhysicalDeviceProperties properties;
  instance->GetPhysicalDeviceProperties(handle, &properties);
  if (properties.apiVersion < VK_API_VERSION_1_1) return Invalid(properties.deviceName, " lacks Vulkan 1.1");
  uint32_t count = 0;
  instance->GetPhysicalDeviceQueueFamilyProperties(handle, &count, nullptr);
  std::vector<VkQueueFamilyProperties> families(count);
  instance->GetPhysicalDeviceQueueFamilyProperties(handle, &count, families.data());
  const auto computes = [](const VkQueueFamilyProperties& f) { return f.queueFlags & VK_QUEUE_COMPUTE_BIT; };
  const uint32_t family =
      queue_family.value_or(std::find_if(families.begin(), families.end(), computes) - families.begin());
  if (family >= count || !computes(families[family]))
    return Invalid("queue family ", family, " of ", properties.deviceName, " cannot compute");
  return PhysicalDevice{std::move(instance),
                        handle,
                        properties.deviceName,
                        family,
                        families[family].timestampValidBits,
                        properties.limits.timestampPeriod};
}

absl::StatusOr<std::vector<PhysicalDevice>> ListPhysicalDevices() {
  RUNG_ASSIGN_OR_RETURN(const std::shared_ptr<Instance> instance, Instance::Create());
  uint32_t count = 0;
  RUNG_VK_CALL(*instance, EnumeratePhysicalDevices, instance->handle, &count, nullptr);
  std::vector<VkPhysicalDevice> handles(count);
  RUNG_VK_CALL(*instance, EnumeratePhysicalDevices, instance->handle, &count, handles.data());
  std::vector<PhysicalDevice> found;
  for (VkPhysicalDevice handle : handles) {
    if (absl::StatusOr<PhysicalDevice> device = Examine(instance, handle); device.ok())
      found.push_back(*std::move(device));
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
  return Create(physical, device, VK_NULL_HANDLE);
}

absl::StatusOr<std::shared_ptr<Context>> Context::Create(const PhysicalDevice& physical, VkDevice device,
                                                         VkQueue queue) {
  auto context = std::make_shared<Context>();
  context->physical = physical;
  context->device = device;
  context->Load(*physical.instance, device);
  physical.instance->GetPhysicalDeviceMemoryProperties(physical.handle, &context->memory);
  context->queue = queue;
  if (queue == VK_NULL_HANDLE) context->GetDeviceQueue(device, physical.queue_family, 0, &context->queue);

  const VkCommandPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                        .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                                        .queueFamilyIndex = physical.queue_family};
  RUNG_VK_CREATE(*context, CommandPool, pool, context->command_pool);
  const VkFenceCreateInfo fence = {VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
  RUNG_VK_CREATE(*context, Fence, fence, context->fence);
  return context;
}

Context::~Context() {
  DestroyFence(device, fence, nullptr);
  DestroyCommandPool(device, command_pool, nullptr);
  if (!physical.instance->is_hosts) DestroyDevice(device, nullptr);
}

void Context::AddOrdered(VkCommandBuffer buffer, bool host_may_read,
                         absl::FunctionRef<void()> commands) const {
  // A host's work may be of any kind, and ends with no barrier.
  const bool is_shared = physical.instance->is_hosts;
  const VkPipelineStageFlags others = is_shared ? kAllStages : kWorkStages;
  if (is_shared) {
    const VkMemoryBarrier before = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, VK_ACCESS_MEMORY_WRITE_BIT,
                                    kReads | kWrites};
    CmdPipelineBarrier(buffer, others, kWorkStages, 0, 1, &before, 0, nullptr, 0, nullptr);
  }
  commands();
  const VkAccessFlags host_access = host_may_read ? VK_ACCESS_HOST_READ_BIT : 0;
  const VkPipelineStageFlags host_stage = host_may_read ? VK_PIPELINE_STAGE_HOST_BIT : 0;
  const VkMemoryBarrier after = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, kWrites,
                                 (is_shared ? kAllAccess : kReads | kWrites) | host_access};
  CmdPipelineBarrier(buffer, kWorkStages, others | host_stage, 0, 1, &after, 0, nullptr, 0, nullptr);
}

absl::Status Context::Record(VkCommandBuffer& buffer, bool host_may_read,
                             absl::FunctionRef<void()> commands) const {
  const VkCommandBufferAllocateInfo allocation = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                                  .commandPool = command_pool,
                                                  .commandBufferCount = 1};
  if (buffer == VK_NULL_HANDLE) RUNG_VK_CALL(*this, AllocateCommandBuffers, device, &allocation, &buffer);
  const VkCommandBufferBeginInfo begin = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
  RUNG_VK_CALL(*this, BeginCommandBuffer, buffer, &begin);
  AddOrdered(buffer, host_may_read, commands);
  return Check(EndCommandBuffer(buffer), "vkEndCommandBuffer");
}

void Context::Barrier(VkCommandBuffer buffer) const {
  const VkMemoryBarrier barrier = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, VK_ACCESS_SHADER_WRITE_BIT,
                                   VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT};
  CmdPipelineBarrier(buffer, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, 0, 1,
                     &barrier, 0, nullptr, 0, nullptr);
}

absl::Status Context::Submit(std::span<const VkCommandBuffer> buffers, VkFence done) const {
  RUNG_VK_CALL(*this, ResetFences, device, 1, &done);
  for (const VkCommandBuffer& buffer : buffers) {
    const VkSubmitInfo submit = {
        .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &buffer};
    const VkResult result =
        QueueSubmit(queue, 1, &submit, &buffer == &buffers.back() ? done : VK_NULL_HANDLE);
    if (result != VK_SUCCESS) QueueWaitIdle(queue);
    RUNG_RETURN_IF_ERROR(Check(result, "vkQueueSubmit"));
  }
  return absl::OkStatus();
}

absl::Status Context::Wait(VkFence done) const {
  const VkResult result = WaitForFences(device, 1, &done, VK_TRUE, UINT64_MAX);
  // If the wait itself lacked memory, the work is still running.
  if (result != VK_SUCCESS) QueueWaitIdle(queue);
  return Check(result, "vkWaitForFences");
}

absl::Status Context::SubmitAndWait(std::span<const VkCommandBuffer> buffers) const {
  RUNG_RETURN_IF_ERROR(Submit(buffers, fence));
  return Wait(fence);
}

absl::Status Context::Settle() {
  if (!is_settled) RUNG_VK_CALL(*this, QueueWaitIdle, queue);
  is_settled = true;
  return absl::OkStatus();
}

}  // namespace rung::vulkan
