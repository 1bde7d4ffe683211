#include <rung/backends/vulkan/program.h>

#include <cstring>

namespace rung::vulkan {

absl::StatusOr<std::shared_ptr<Program>> VulkanProgram::Create(std::shared_ptr<Context> context,
                                                               const SpirvCompiler& compiler,
                                                               const ProgramSource& source,
                                                               const std::string& serialized) {
  auto program = std::make_shared<VulkanProgram>(std::move(context));
  const std::string failure = absl::StrCat("kernel ", source.name, " did not compile");
  absl::string_view cache_data;
  if (serialized.empty()) {
    absl::StatusOr<std::vector<uint32_t>> spirv = compiler.Compile(source.text);
    RUNG_RETURN_IF_ERROR(WithContext(failure, spirv.status()));
    program->spirv_ = *std::move(spirv);
  } else {
    uint32_t words = 0;
    std::memcpy(&words, serialized.data(), std::min<size_t>(serialized.size(), 4));
    if (words == 0 || words >= serialized.size() / 4)
      return absl::DataLossError("the stored program is cut short");
    program->spirv_.resize(words);
    std::memcpy(program->spirv_.data(), serialized.data() + 4, size_t{4} * words);
    cache_data = absl::string_view(serialized).substr(4 + size_t{4} * words);
  }
  RUNG_RETURN_IF_ERROR(program->CreateLayouts(source));
  RUNG_RETURN_IF_ERROR(WithContext(failure, program->CreatePipeline(cache_data)));
  return program;
}

absl::Status VulkanProgram::CreateLayouts(const ProgramSource& source) {
  const Context& vk = *context_;
  std::vector<VkDescriptorSetLayoutBinding> bindings(source.bindings);
  for (uint32_t i = 0; i < bindings.size(); ++i)
    bindings[i] = {i, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1, VK_SHADER_STAGE_COMPUTE_BIT};
  const VkDescriptorSetLayoutCreateInfo set = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                               .bindingCount = static_cast<uint32_t>(bindings.size()),
                                               .pBindings = bindings.data()};
  RUNG_VK_CREATE(vk, DescriptorSetLayout, set, set_layout_);
  const VkPushConstantRange uniforms = {VK_SHADER_STAGE_COMPUTE_BIT, 0,
                                        4 * static_cast<uint32_t>(source.uniforms)};
  const VkPipelineLayoutCreateInfo layout = {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                             .setLayoutCount = 1,
                                             .pSetLayouts = &set_layout_,
                                             .pushConstantRangeCount = 1,
                                             .pPushConstantRanges = &uniforms};
  RUNG_VK_CREATE(vk, PipelineLayout, layout, layout_);
  return absl::OkStatus();
}

absl::Status VulkanProgram::CreatePipeline(absl::string_view cache_data) {
  const Context& vk = *context_;
  const VkPipelineCacheCreateInfo cache = {.sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO,
                                           .initialDataSize = cache_data.size(),
                                           .pInitialData = cache_data.data()};
  RUNG_VK_CREATE(vk, PipelineCache, cache, cache_);
  const VkShaderModuleCreateInfo code = {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                         .codeSize = 4 * spirv_.size(),
                                         .pCode = spirv_.data()};
  VkShaderModule module = VK_NULL_HANDLE;
  RUNG_VK_CREATE(vk, ShaderModule, code, module);
  const VkPipelineShaderStageCreateFlags flags =
      UsesMatrices(spirv_) ? VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT : 0;
  const VkComputePipelineCreateInfo pipeline = {
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                .flags = flags,
                .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                .module = module,
                .pName = "main"},
      .layout = layout_};
  const VkResult result = vk.CreateComputePipelines(vk.device, cache_, 1, &pipeline, nullptr, &pipeline_);
  vk.DestroyShaderModule(vk.device, module, nullptr);
  return Check(result, "vkCreateComputePipelines");
}

VulkanProgram::~VulkanProgram() {
  const Context& vk = *context_;
  vk.DestroyPipeline(vk.device, pipeline_, nullptr);
  vk.DestroyPipelineCache(vk.device, cache_, nullptr);
  vk.DestroyPipelineLayout(vk.device, layout_, nullptr);
  vk.DestroyDescriptorSetLayout(vk.device, set_layout_, nullptr);
}

absl::StatusOr<std::string> VulkanProgram::Serialize() const {
  const Context& vk = *context_;
  size_t cache_size = 0;
  RUNG_VK_CALL(vk, GetPipelineCacheData, vk.device, cache_, &cache_size, nullptr);
  const auto words = static_cast<uint32_t>(spirv_.size());
  const size_t cache_start = 4 + size_t{4} * words;
  std::string bytes(cache_start + cache_size, '\0');
  std::memcpy(bytes.data(), &words, 4);
  std::memcpy(bytes.data() + 4, spirv_.data(), size_t{4} * words);
  RUNG_VK_CALL(vk, GetPipelineCacheData, vk.device, cache_, &cache_size, bytes.data() + cache_start);
  bytes.resize(cache_start + cache_size);
  return bytes;
}

}  // namespace rung::vulkan
