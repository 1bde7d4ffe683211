#pragma once

#include <rung/backends/vulkan/spirv_compiler.h>

#include <vulkan/vulkan_core.h>

#include <cstring>
#include <functional>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

// Stands for an application's own Vulkan code. Of rung it borrows
// only the GLSL compiler.
class VulkanHost {
 public:
  // `features` is a chain of those to enable.
  explicit VulkanHost(const std::vector<const char*>& extensions = {}, const void* features = nullptr) {
    const VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                           .apiVersion = VK_API_VERSION_1_1};
    const VkInstanceCreateInfo instance_info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                                .pApplicationInfo = &application};
    Check(vkCreateInstance(&instance_info, nullptr, &instance));
    uint32_t count = 1;
    Check(vkEnumeratePhysicalDevices(instance, &count, &physical_device));
    const float priority = 1;
    const VkDeviceQueueCreateInfo queue_info = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                                .queueFamilyIndex = kQueueFamily,
                                                .queueCount = 1,
                                                .pQueuePriorities = &priority};
    const VkDeviceCreateInfo device_info = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                            .pNext = features,
                                            .queueCreateInfoCount = 1,
                                            .pQueueCreateInfos = &queue_info,
                                            .enabledExtensionCount = static_cast<uint32_t>(extensions.size()),
                                            .ppEnabledExtensionNames = extensions.data()};
    Check(vkCreateDevice(physical_device, &device_info, nullptr, &device));
    vkGetDeviceQueue(device, kQueueFamily, 0, &queue);
    command_pool_ =
        Create(vkCreateCommandPool, vkDestroyCommandPool,
               {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, .queueFamilyIndex = kQueueFamily});
  }
  VulkanHost(const VulkanHost&) = delete;
  VulkanHost& operator=(const VulkanHost&) = delete;
  ~VulkanHost() {
    vkDeviceWaitIdle(device);
    for (; !clean_ups_.empty(); clean_ups_.pop_back()) clean_ups_.back()();
    vkDestroyDevice(device, nullptr);
    vkDestroyInstance(instance, nullptr);
  }

  VkBuffer NewBuffer(size_t bytes) {
    VkBuffer buffer = Create(vkCreateBuffer, vkDestroyBuffer,
                             {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                              .size = bytes,
                              .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                                       VK_BUFFER_USAGE_TRANSFER_DST_BIT});
    VkMemoryRequirements needs;
    vkGetBufferMemoryRequirements(device, buffer, &needs);
    VkDeviceMemory memory = Create(
        vkAllocateMemory, vkFreeMemory,
        {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, nullptr, needs.size, MappableType(needs.memoryTypeBits)});
    Check(vkBindBufferMemory(device, buffer, memory, 0));
    Check(vkMapMemory(device, memory, 0, bytes, 0, &mapped_[buffer]));
    return buffer;
  }

  VkCommandBuffer Begin() {
    const VkCommandBufferAllocateInfo allocation = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                                    .commandPool = command_pool_,
                                                    .commandBufferCount = 1};
    VkCommandBuffer commands = VK_NULL_HANDLE;
    Check(vkAllocateCommandBuffers(device, &allocation, &commands));
    const VkCommandBufferBeginInfo begin = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    Check(vkBeginCommandBuffer(commands, &begin));
    return commands;
  }

  // Adds a kernel that runs `statement` for each `i` below `count`, on the floats `x`. It orders the kernel
  // only before the CPU's reads.
  void Dispatch(VkCommandBuffer commands, const std::string& statement, VkBuffer x, size_t count) {
    const VkDescriptorSetLayoutBinding binding = {0, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1,
                                                  VK_SHADER_STAGE_COMPUTE_BIT};
    VkDescriptorSetLayout set_layout = Create(vkCreateDescriptorSetLayout, vkDestroyDescriptorSetLayout,
                                              {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                               .bindingCount = 1,
                                               .pBindings = &binding});
    VkPipelineLayout layout = Create(vkCreatePipelineLayout, vkDestroyPipelineLayout,
                                     {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                      .setLayoutCount = 1,
                                      .pSetLayouts = &set_layout});
    VkDescriptorSet set = SetOf(x, set_layout);
    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, PipelineOf(statement, layout));
    vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, layout, 0, 1, &set, 0, nullptr);
    vkCmdDispatch(commands, count, 1, 1);
    const VkMemoryBarrier barrier = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, VK_ACCESS_SHADER_WRITE_BIT,
                                     VK_ACCESS_HOST_READ_BIT};
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_PIPELINE_STAGE_HOST_BIT, 0, 1,
                         &barrier, 0, nullptr, 0, nullptr);
  }

  // Does not wait.
  void Submit(VkCommandBuffer commands) {
    Check(vkEndCommandBuffer(commands));
    const VkSubmitInfo submit = {
        .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands};
    Check(vkQueueSubmit(queue, 1, &submit, VK_NULL_HANDLE));
  }

  // These two wait for all that is in the queue.
  void Write(VkBuffer buffer, const void* from, size_t bytes) {
    Check(vkQueueWaitIdle(queue));
    std::memcpy(mapped_[buffer], from, bytes);
  }
  void Read(VkBuffer buffer, void* to, size_t bytes) {
    Check(vkQueueWaitIdle(queue));
    std::memcpy(to, mapped_[buffer], bytes);
  }

  // Drivers list their general family first.
  static constexpr uint32_t kQueueFamily = 0;
  VkInstance instance = VK_NULL_HANDLE;
  VkPhysicalDevice physical_device = VK_NULL_HANDLE;
  VkDevice device = VK_NULL_HANDLE;
  VkQueue queue = VK_NULL_HANDLE;

 private:
  static void Check(VkResult result) {
    if (result < 0) throw std::runtime_error("Vulkan error " + std::to_string(result));
  }

  // The object lasts as long as the host.
  template <typename Info, typename Handle, typename Destroy>
  Handle Create(VkResult(VKAPI_PTR* create)(VkDevice, const Info*, const VkAllocationCallbacks*, Handle*),
                Destroy destroy, const std::type_identity_t<Info>& info) {
    Handle handle = VK_NULL_HANDLE;
    Check(create(device, &info, nullptr, &handle));
    clean_ups_.emplace_back([=, this] { destroy(device, handle, nullptr); });
    return handle;
  }

  uint32_t MappableType(uint32_t allowed) const {
    constexpr VkMemoryPropertyFlags kWanted =
        VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    VkPhysicalDeviceMemoryProperties memory;
    vkGetPhysicalDeviceMemoryProperties(physical_device, &memory);
    uint32_t type = 0;
    while (!(allowed >> type & 1) || (memory.memoryTypes[type].propertyFlags & kWanted) != kWanted) ++type;
    return type;
  }

  VkDescriptorSet SetOf(VkBuffer buffer, VkDescriptorSetLayout layout) {
    const VkDescriptorPoolSize size = {VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1};
    VkDescriptorPool pool = Create(vkCreateDescriptorPool, vkDestroyDescriptorPool,
                                   {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                    .maxSets = 1,
                                    .poolSizeCount = 1,
                                    .pPoolSizes = &size});
    const VkDescriptorSetAllocateInfo allocation = {VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, nullptr,
                                                    pool, 1, &layout};
    VkDescriptorSet set = VK_NULL_HANDLE;
    Check(vkAllocateDescriptorSets(device, &allocation, &set));
    const VkDescriptorBufferInfo range = {buffer, 0, VK_WHOLE_SIZE};
    const VkWriteDescriptorSet write = {.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                        .dstSet = set,
                                        .descriptorCount = 1,
                                        .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                                        .pBufferInfo = &range};
    vkUpdateDescriptorSets(device, 1, &write, 0, nullptr);
    return set;
  }

  VkPipeline PipelineOf(const std::string& statement, VkPipelineLayout layout) {
    const std::vector<uint32_t> spirv = compiler_
                                            .Compile(
                                                "#version 450\nlayout(binding = 0) buffer X { float x[]; };\n"
                                                "void main() { int i = int(gl_GlobalInvocationID.x); " +
                                                statement + " }")
                                            .value();
    VkShaderModule module = Create(vkCreateShaderModule, vkDestroyShaderModule,
                                   {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                    .codeSize = 4 * spirv.size(),
                                    .pCode = spirv.data()});
    const VkComputePipelineCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                  .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                  .module = module,
                  .pName = "main"},
        .layout = layout};
    VkPipeline pipeline = VK_NULL_HANDLE;
    Check(vkCreateComputePipelines(device, VK_NULL_HANDLE, 1, &info, nullptr, &pipeline));
    clean_ups_.emplace_back([=, this] { vkDestroyPipeline(device, pipeline, nullptr); });
    return pipeline;
  }

  rung::vulkan::SpirvCompiler compiler_;
  VkCommandPool command_pool_ = VK_NULL_HANDLE;
  std::map<VkBuffer, void*> mapped_;
  std::vector<std::function<void()>> clean_ups_;
};
