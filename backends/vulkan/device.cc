#include <rung/backends/vulkan/device.h>

#include <rung/backends/host_buffers.h>
#include <rung/backends/vulkan/buffer.h>
#include <rung/backends/vulkan/embedding.h>
#include <rung/backends/vulkan/program.h>
#include <rung/backends/vulkan/recording.h>

#include <cstring>

namespace rung::vulkan {
namespace {

// Larger transfers go in pieces of this size.
constexpr size_t kStagingBytes = 8 << 20;

class VulkanDevice final : public Device {
 public:
  VulkanDevice(std::shared_ptr<Context> context, DeviceInfo info)
      : context_(std::move(context)), info_(std::move(info)) {}
  ~VulkanDevice() override {
    context_->FreeCommandBuffers(context_->device, context_->command_pool, 1, &transfer_);
  }

  const DeviceInfo& info() const override { return info_; }

  absl::StatusOr<std::shared_ptr<Buffer>> Allocate(int64_t bytes) override {
    using enum VulkanBuffer::Placement;
    return VulkanBuffer::Create(context_, bytes, info_.unified_memory ? kUnified : kDevice);
  }

  absl::Status Write(Buffer& buffer, int64_t offset, std::span<const std::byte> bytes) override {
    const auto& target = static_cast<VulkanBuffer&>(buffer);
    if (target.mapped() != nullptr) {
      RUNG_RETURN_IF_ERROR(context_->Settle());
      std::memcpy(target.mapped() + offset, bytes.data(), bytes.size());
      return absl::OkStatus();
    }
    return InStagedPieces(bytes.size(), [&](size_t done, size_t size) {
      std::memcpy(staging_->mapped(), bytes.data() + done, size);
      return Copy(*staging_, target, {.dstOffset = static_cast<VkDeviceSize>(offset) + done, .size = size});
    });
  }

  absl::Status Read(Buffer& buffer, int64_t offset, std::span<std::byte> bytes) override {
    const auto& source = static_cast<VulkanBuffer&>(buffer);
    if (source.mapped() != nullptr) {
      RUNG_RETURN_IF_ERROR(context_->Settle());
      std::memcpy(bytes.data(), source.mapped() + offset, bytes.size());
      return absl::OkStatus();
    }
    return InStagedPieces(bytes.size(), [&](size_t done, size_t size) {
      RUNG_RETURN_IF_ERROR(
          Copy(source, *staging_, {.srcOffset = static_cast<VkDeviceSize>(offset) + done, .size = size}));
      std::memcpy(bytes.data() + done, staging_->mapped(), size);
      return absl::OkStatus();
    });
  }

  absl::StatusOr<std::shared_ptr<Program>> Compile(const ProgramSource& source,
                                                   const std::string& serialized) override {
    return VulkanProgram::Create(context_, compiler_, source, serialized);
  }

  absl::StatusOr<std::unique_ptr<Recording>> Record(std::vector<Dispatch> dispatches) override {
    return RecordDispatches(context_, std::move(dispatches));
  }

  absl::StatusOr<std::shared_ptr<Buffer>> Wrap(VkBuffer handle) {
    if (!context_->physical.instance->is_hosts) return Invalid("the runtime has not adopted a host's device");
    if (std::shared_ptr<Buffer> known = wrapped_.Find(handle)) return known;
    return wrapped_.Add(handle, std::make_shared<VulkanBuffer>(context_, handle));
  }

 private:
  absl::Status InStagedPieces(size_t total,
                              absl::FunctionRef<absl::Status(size_t done, size_t size)> transfer) {
    if (staging_ == nullptr) {
      RUNG_ASSIGN_OR_RETURN(staging_,
                            VulkanBuffer::Create(context_, kStagingBytes, VulkanBuffer::Placement::kStaging));
    }
    for (size_t done = 0; done < total; done += kStagingBytes) {
      RUNG_RETURN_IF_ERROR(transfer(done, std::min(total - done, kStagingBytes)));
    }
    return absl::OkStatus();
  }

  absl::Status Copy(const VulkanBuffer& from, const VulkanBuffer& to, const VkBufferCopy& region) {
    RUNG_RETURN_IF_ERROR(context_->Record(transfer_, to.mapped() != nullptr, [&] {
      context_->CmdCopyBuffer(transfer_, from.handle(), to.handle(), 1, &region);
    }));
    return context_->SubmitAndWait({&transfer_, 1});
  }

  std::shared_ptr<Context> context_;
  DeviceInfo info_;
  SpirvCompiler compiler_;
  std::shared_ptr<VulkanBuffer> staging_;
  VkCommandBuffer transfer_ = VK_NULL_HANDLE;
  HostBuffers<VkBuffer> wrapped_;
};

}  // namespace

std::unique_ptr<Device> MakeDevice(std::shared_ptr<Context> context, const DeviceInfo& info) {
  return std::make_unique<VulkanDevice>(std::move(context), info);
}

absl::StatusOr<DeviceTensor> Wrap(Runtime& runtime, const TensorDef& def, VkBuffer buffer,
                                  int64_t buffer_bytes, int64_t offset) {
  auto* device = dynamic_cast<VulkanDevice*>(&runtime.device());
  if (device == nullptr) return Invalid("the runtime is not a Vulkan one");
  if (buffer == VK_NULL_HANDLE) return Invalid("the buffer is null");
  RUNG_ASSIGN_OR_RETURN(const std::shared_ptr<Buffer> wrapped, device->Wrap(buffer));
  return runtime.Wrap(def, {wrapped, 0, std::max<int64_t>(buffer_bytes, 0)}, offset);
}

}  // namespace rung::vulkan
