#pragma once

#include <rung/backends/vulkan/context.h>

#include <optional>

// VK_KHR_cooperative_matrix, which is newer than the oldest Vulkan headers that rung builds with.

namespace rung::vulkan {

inline constexpr const char* kMatrixExtensions[] = {
    "VK_KHR_cooperative_matrix", VK_KHR_VULKAN_MEMORY_MODEL_EXTENSION_NAME,
    VK_KHR_SHADER_FLOAT16_INT8_EXTENSION_NAME, VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME};

// The features that a kernel with matrices needs, all on, as a chain that goes on to `next`.
class MatrixFeatures {
 public:
  explicit MatrixFeatures(void* next = nullptr);
  MatrixFeatures(const MatrixFeatures&) = delete;
  MatrixFeatures& operator=(const MatrixFeatures&) = delete;

  void* chain() { return &matrices_; }
  bool AllOn() const;

 private:
  VkPhysicalDeviceSubgroupSizeControlFeatures subgroups_;
  VkPhysicalDeviceShaderFloat16Int8Features bytes_;
  VkPhysicalDeviceVulkanMemoryModelFeatures memory_model_;
  // Khronos's structure has the same members as NVIDIA's.
  VkPhysicalDeviceCooperativeMatrixFeaturesNV matrices_;
};

// The largest usable product of signed bytes into int32, on a device that has kMatrixExtensions.
std::optional<MatrixShape> FindMatrixShape(const PhysicalDevice& device);

}  // namespace rung::vulkan
