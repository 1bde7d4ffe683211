#pragma once

#include <rung/backends/vulkan/context.h>
#include <rung/backends/vulkan/spirv_compiler.h>
#include <rung/gpu/device.h>

namespace rung::vulkan {

// A compute pipeline with one set of storage buffers, and its uniforms as push constants.
class VulkanProgram final : public Program {
 public:
  static absl::StatusOr<std::shared_ptr<Program>> Create(std::shared_ptr<Context> context,
                                                         const SpirvCompiler& compiler,
                                                         const ProgramSource& source,
                                                         const std::string& serialized);
  explicit VulkanProgram(std::shared_ptr<Context> context) : context_(std::move(context)) {}
  ~VulkanProgram() override;

  // The count of SPIR-V words, the words, and the driver's pipeline cache.
  absl::StatusOr<std::string> Serialize() const override;

  const VkDescriptorSetLayout& set_layout() const { return set_layout_; }
  VkPipelineLayout layout() const { return layout_; }
  VkPipeline pipeline() const { return pipeline_; }

 private:
  absl::Status CreateLayouts(const ProgramSource& source);
  absl::Status CreatePipeline(absl::string_view cache_data);

  std::shared_ptr<Context> context_;
  std::vector<uint32_t> spirv_;
  VkDescriptorSetLayout set_layout_ = VK_NULL_HANDLE;
  VkPipelineLayout layout_ = VK_NULL_HANDLE;
  VkPipelineCache cache_ = VK_NULL_HANDLE;
  VkPipeline pipeline_ = VK_NULL_HANDLE;
};

}  // namespace rung::vulkan
