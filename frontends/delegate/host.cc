#include <rung/delegate/host.h>

#ifdef RUNG_OPENCL
#include <rung/backends/opencl/embedding.h>
#endif
#ifdef RUNG_VULKAN
#include <rung/backends/vulkan/embedding.h>
#endif

#include <bit>

namespace rung::delegate {

absl::StatusOr<std::unique_ptr<Runtime>> AdoptOpenCl([[maybe_unused]] void* queue,
                                                     [[maybe_unused]] const RuntimeOptions& options) {
#ifdef RUNG_OPENCL
  return opencl::AdoptRuntime(static_cast<cl_command_queue>(queue), options);
#else
  return absl::UnimplementedError("this build of rung leaves OpenCL out");
#endif
}

absl::StatusOr<std::unique_ptr<Runtime>> AdoptVulkan([[maybe_unused]] const RungVulkanHost* host,
                                                     [[maybe_unused]] const RuntimeOptions& options) {
#ifdef RUNG_VULKAN
  if (host == nullptr) return Invalid("the host is null");
  return vulkan::AdoptRuntime(
      {.instance = static_cast<VkInstance>(host->instance),
       .physical_device = static_cast<VkPhysicalDevice>(host->physical_device),
       .device = static_cast<VkDevice>(host->device),
       .queue_family = host->queue_family,
       .queue = static_cast<VkQueue>(host->queue),
       .enabled = {host->float_controls != 0, host->integer_dot_product != 0,
                   host->cooperative_matrices != 0},
       .get_instance_proc_addr = reinterpret_cast<PFN_vkGetInstanceProcAddr>(host->get_instance_proc_addr)},
      options);
#else
  return absl::UnimplementedError("this build of rung leaves Vulkan out");
#endif
}

absl::StatusOr<DeviceTensor> WrapBytes(Runtime& runtime, uint64_t buffer, int64_t offset, int64_t bytes) {
  if (offset < 0 || bytes < 4 || bytes > INT64_MAX - offset)
    return Invalid(bytes, " bytes from offset ", offset, " are no part of a buffer");
  RUNG_ASSIGN_OR_RETURN(const Shape shape, Shape::Create({RoundDown(bytes, 4)}));
  const TensorDef def = {DataType::kUint8, shape};
#ifdef RUNG_OPENCL
  if (runtime.info().target.language == Language::kOpenCl)
    return opencl::Wrap(runtime, def, std::bit_cast<cl_mem>(static_cast<uintptr_t>(buffer)), offset);
#endif
#ifdef RUNG_VULKAN
  return vulkan::Wrap(runtime, def, std::bit_cast<VkBuffer>(buffer), offset + bytes, offset);
#else
  return absl::UnimplementedError("this build of rung leaves Vulkan out");
#endif
}

}  // namespace rung::delegate
