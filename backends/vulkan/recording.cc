#include <rung/backends/vulkan/recording.h>

#include <rung/backends/vulkan/buffer.h>
#include <rung/backends/vulkan/embedding.h>
#include <rung/backends/vulkan/program.h>

namespace rung::vulkan {
namespace {

const VulkanProgram& ProgramOf(const Dispatch& dispatch) {
  return static_cast<const VulkanProgram&>(*dispatch.program);
}

class VulkanRecording final : public Recording {
 public:
  VulkanRecording(std::shared_ptr<Context> context, std::vector<Dispatch> dispatches)
      : context_(std::move(context)), vk_(*context_), dispatches_(std::move(dispatches)) {}

  ~VulkanRecording() override {
    WaitForStarted().IgnoreError();
    vk_.DestroyFence(vk_.device, done_, nullptr);
    for (const std::vector<VkCommandBuffer>* buffers : {&plain_, &timed_}) {
      for (VkCommandBuffer buffer : *buffers)
        vk_.FreeCommandBuffers(vk_.device, vk_.command_pool, 1, &buffer);
    }
    vk_.DestroyQueryPool(vk_.device, timestamps_, nullptr);
    vk_.DestroyDescriptorPool(vk_.device, descriptor_pool_, nullptr);
  }

  absl::Status Build() {
    RUNG_RETURN_IF_ERROR(CreateDescriptorSets());
    return RecordSubmissions(plain_);
  }

  absl::Status Run() override {
    RUNG_RETURN_IF_ERROR(WaitForStarted());
    return vk_.SubmitAndWait(plain_);
  }

  absl::StatusOr<VkFence> Start() {
    RUNG_RETURN_IF_ERROR(WaitForStarted());
    const VkFenceCreateInfo fence = {VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
    if (done_ == VK_NULL_HANDLE) RUNG_VK_CREATE(vk_, Fence, fence, done_);
    RUNG_RETURN_IF_ERROR(vk_.Submit(plain_, done_));
    is_started_ = true;
    context_->is_settled = false;
    return done_;
  }

  absl::Status AddTo(VkCommandBuffer buffer) const {
    if (!vk_.physical.instance->is_hosts) return Invalid("the runtime has not adopted a host's device");
    vk_.AddOrdered(buffer, host_may_read_, [&] { AddDispatches(buffer, 0, dispatches_.size()); });
    return absl::OkStatus();
  }

  absl::StatusOr<double> RunTimed() override {
    if (vk_.physical.timestamp_bits == 0)
      return absl::UnimplementedError("the device's compute queue has no timestamps");
    if (timestamps_ == VK_NULL_HANDLE) {
      const VkQueryPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                          .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                          .queryCount = 2};
      RUNG_VK_CREATE(vk_, QueryPool, pool, timestamps_);
      timed_status_ = RecordSubmissions(timed_, timestamps_);
    }
    RUNG_RETURN_IF_ERROR(timed_status_);
    RUNG_RETURN_IF_ERROR(vk_.SubmitAndWait(timed_));
    uint64_t ticks[2];
    RUNG_VK_CALL(vk_, GetQueryPoolResults, vk_.device, timestamps_, 0, 2, sizeof(ticks), ticks,
                 sizeof(ticks[0]), VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT);
    const uint64_t elapsed = (ticks[1] - ticks[0]) & (UINT64_MAX >> (64 - vk_.physical.timestamp_bits));
    return static_cast<double>(elapsed) * vk_.physical.timestamp_period_ns / 1000;
  }

 private:
  // A command buffer cannot be submitted again, or freed, while it runs.
  absl::Status WaitForStarted() {
    return std::exchange(is_started_, false) ? vk_.Wait(done_) : absl::OkStatus();
  }

  absl::Status CreateDescriptorSets() {
    // One spare of each, as a pool cannot be empty.
    VkDescriptorPoolSize size = {VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1};
    for (const Dispatch& dispatch : dispatches_) size.descriptorCount += dispatch.bindings.size();
    const VkDescriptorPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                             .maxSets = static_cast<uint32_t>(dispatches_.size() + 1),
                                             .poolSizeCount = 1,
                                             .pPoolSizes = &size};
    RUNG_VK_CREATE(vk_, DescriptorPool, pool, descriptor_pool_);
    for (const Dispatch& dispatch : dispatches_) {
      const VkDescriptorSetAllocateInfo allocation = {VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, nullptr,
                                                      descriptor_pool_, 1, &ProgramOf(dispatch).set_layout()};
      RUNG_VK_CALL(vk_, AllocateDescriptorSets, vk_.device, &allocation, &sets_.emplace_back());
      for (uint32_t binding = 0; binding < dispatch.bindings.size(); ++binding) {
        const BufferView& view = dispatch.bindings[binding];
        const auto& buffer = static_cast<const VulkanBuffer&>(*view.buffer);
        host_may_read_ = host_may_read_ || buffer.is_hosts || buffer.mapped() != nullptr;
        const VkDescriptorBufferInfo range = {buffer.handle(), static_cast<VkDeviceSize>(view.offset),
                                              static_cast<VkDeviceSize>(view.bytes)};
        const VkWriteDescriptorSet write = {.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                            .dstSet = sets_.back(),
                                            .dstBinding = binding,
                                            .descriptorCount = 1,
                                            .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                                            .pBufferInfo = &range};
        vk_.UpdateDescriptorSets(vk_.device, 1, &write, 0, nullptr);
      }
    }
    return absl::OkStatus();
  }

  // A command buffer for each submission, or one if there is none.
  absl::Status RecordSubmissions(std::vector<VkCommandBuffer>& buffers,
                                 VkQueryPool timestamps = VK_NULL_HANDLE) {
    size_t end = 0;
    do {
      const size_t begin = end;
      while (end < dispatches_.size() && (end == begin || !dispatches_[end].starts_submission)) ++end;
      VkCommandBuffer& buffer = buffers.emplace_back(VK_NULL_HANDLE);
      RUNG_RETURN_IF_ERROR(vk_.Record(buffer, host_may_read_, [&] {
        const bool is_timed = timestamps != VK_NULL_HANDLE;
        if (is_timed && begin == 0) {
          vk_.CmdResetQueryPool(buffer, timestamps, 0, 2);
          vk_.CmdWriteTimestamp(buffer, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, timestamps, 0);
        }
        AddDispatches(buffer, begin, end);
        if (is_timed && end == dispatches_.size())
          vk_.CmdWriteTimestamp(buffer, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, timestamps, 1);
      }));
    } while (end < dispatches_.size());
    return absl::OkStatus();
  }

  void AddDispatches(VkCommandBuffer buffer, size_t begin, size_t end) const {
    for (size_t i = begin; i < end; ++i) {
      const Dispatch& dispatch = dispatches_[i];
      const VulkanProgram& program = ProgramOf(dispatch);
      if (i > begin && (dispatch.waits || dispatch.starts_submission)) vk_.Barrier(buffer);
      vk_.CmdBindPipeline(buffer, VK_PIPELINE_BIND_POINT_COMPUTE, program.pipeline());
      vk_.CmdBindDescriptorSets(buffer, VK_PIPELINE_BIND_POINT_COMPUTE, program.layout(), 0, 1, &sets_[i], 0,
                                nullptr);
      vk_.CmdPushConstants(buffer, program.layout(), VK_SHADER_STAGE_COMPUTE_BIT, 0,
                           4 * dispatch.uniforms.size(), dispatch.uniforms.data());
      vk_.CmdDispatch(buffer, dispatch.groups, 1, 1);
    }
  }

  std::shared_ptr<Context> context_;
  const Context& vk_;
  std::vector<Dispatch> dispatches_;
  VkDescriptorPool descriptor_pool_ = VK_NULL_HANDLE;
  std::vector<VkDescriptorSet> sets_;
  bool host_may_read_ = false;
  VkQueryPool timestamps_ = VK_NULL_HANDLE;
  std::vector<VkCommandBuffer> plain_;
  VkFence done_ = VK_NULL_HANDLE;
  bool is_started_ = false;
  // Recorded when first needed.
  std::vector<VkCommandBuffer> timed_;
  absl::Status timed_status_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Recording>> RecordDispatches(std::shared_ptr<Context> context,
                                                            std::vector<Dispatch> dispatches) {
  auto recording = std::make_unique<VulkanRecording>(std::move(context), std::move(dispatches));
  RUNG_RETURN_IF_ERROR(recording->Build());
  return recording;
}

absl::StatusOr<VkFence> Submit(Recording& recording) {
  auto* own = dynamic_cast<VulkanRecording*>(&recording);
  if (own == nullptr) return Invalid("the recording is not a Vulkan one");
  return own->Start();
}

absl::Status RecordInto(const Recording& recording, VkCommandBuffer commands) {
  const auto* own = dynamic_cast<const VulkanRecording*>(&recording);
  if (own == nullptr) return Invalid("the recording is not a Vulkan one");
  if (commands == VK_NULL_HANDLE) return Invalid("the command buffer is null");
  return own->AddTo(commands);
}

}  // namespace rung::vulkan
