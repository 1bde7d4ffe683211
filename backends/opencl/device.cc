#include <rung/backends/opencl/device.h>

#include <rung/backends/host_buffers.h>
#include <rung/backends/opencl/embedding.h>
#include <rung/backends/opencl/program.h>
#include <rung/backends/opencl/recording.h>

namespace rung::opencl {
namespace {

class ClDevice final : public Device {
 public:
  ClDevice(std::shared_ptr<Context> context, DeviceInfo info)
      : context_(std::move(context)), api_(context_->api), info_(std::move(info)) {}

  const DeviceInfo& info() const override { return info_; }

  absl::StatusOr<std::shared_ptr<Buffer>> Allocate(int64_t bytes) override {
    // On unified memory this makes a transfer one plain copy, and makes a lack of memory show now.
    const cl_mem_flags flags =
        CL_MEM_READ_WRITE | (info_.unified_memory || info_.is_software() ? CL_MEM_ALLOC_HOST_PTR : 0);
    RUNG_ASSIGN_OR_RETURN(Owned<cl_mem> memory,
                          Create("clCreateBuffer", api_.CreateBuffer, api_.ReleaseMemObject,
                                 context_->context.get(), flags, bytes, nullptr));
    return std::make_shared<ClBuffer>(std::move(memory), bytes);
  }

  absl::Status Write(Buffer& buffer, int64_t offset, std::span<const std::byte> bytes) override {
    return Finish(api_, context_->queue.get(), EnqueueWrite({&buffer, offset, bytes}));
  }

  absl::Status Read(Buffer& buffer, int64_t offset, std::span<std::byte> bytes) override {
    return Finish(api_, context_->queue.get(), EnqueueRead({&buffer, offset, bytes}));
  }

  absl::Status Exchange(std::span<const Transfer<const std::byte>> writes, Recording& recording,
                        std::span<const Transfer<std::byte>> reads) override {
    const auto enqueue = [&] {
      for (const auto& write : writes) RUNG_RETURN_IF_ERROR(EnqueueWrite(write));
      RUNG_RETURN_IF_ERROR(EnqueueDispatches(recording));
      for (const auto& read : reads) RUNG_RETURN_IF_ERROR(EnqueueRead(read));
      return absl::OkStatus();
    };
    return Finish(api_, context_->queue.get(), enqueue());
  }

  absl::StatusOr<std::shared_ptr<Program>> Compile(const ProgramSource& source,
                                                   const std::string& serialized) override {
    RUNG_ASSIGN_OR_RETURN(const std::vector<ProgramOr> programs, CompileTogether({source}, serialized));
    return programs[0];
  }

  absl::StatusOr<std::vector<ProgramOr>> CompileTogether(const std::vector<ProgramSource>& sources,
                                                         const std::string& serialized) override {
    return CompilePrograms(context_, info_, sources, serialized);
  }

  absl::StatusOr<std::unique_ptr<Recording>> Record(std::vector<Dispatch> dispatches) override {
    return RecordDispatches(context_, std::move(dispatches));
  }

  // A sub-buffer becomes a part of its parent, and a buffer has one object, so that overlaps show.
  absl::StatusOr<BufferView> Wrap(cl_mem memory) {
    absl::Status status;
    const auto query = Noting(status, "clGetMemObjectInfo", api_.GetMemObjectInfo);
    const auto type = Query<cl_mem_object_type>(query, memory, CL_MEM_TYPE);
    const auto context = Query<cl_context>(query, memory, CL_MEM_CONTEXT);
    const auto parent = Query<cl_mem>(query, memory, CL_MEM_ASSOCIATED_MEMOBJECT);
    cl_mem whole = parent != nullptr ? parent : memory;
    const auto whole_bytes = Query<size_t>(query, whole, CL_MEM_SIZE);
    const auto flags = Query<cl_mem_flags>(query, whole, CL_MEM_FLAGS);
    BufferView view = {.offset = static_cast<int64_t>(Query<size_t>(query, memory, CL_MEM_OFFSET)),
                       .bytes = static_cast<int64_t>(Query<size_t>(query, memory, CL_MEM_SIZE))};
    RUNG_RETURN_IF_ERROR(status);
    if (type != CL_MEM_OBJECT_BUFFER) return Invalid("the memory object is not a buffer");
    if (context != context_->context.get()) return Invalid("the buffer belongs to another context");
    view.buffer = wrapped_.Find(whole);
    if (view.buffer != nullptr) return view;
    RUNG_ASSIGN_OR_RETURN(Owned<cl_mem> retained,
                          Retain("clRetainMemObject", api_.RetainMemObject, api_.ReleaseMemObject, whole));
    const auto buffer = std::make_shared<ClBuffer>(std::move(retained), whole_bytes);
    buffer->flags = flags;
    view.buffer = wrapped_.Add(whole, buffer);
    return view;
  }

 private:
  absl::Status EnqueueWrite(const Transfer<const std::byte>& write) {
    return Check(
        api_.EnqueueWriteBuffer(context_->queue.get(), MemoryOf(*write.buffer), CL_FALSE, write.offset,
                                write.bytes.size(), write.bytes.data(), 0, nullptr, nullptr),
        "clEnqueueWriteBuffer");
  }

  absl::Status EnqueueRead(const Transfer<std::byte>& read) {
    return Check(api_.EnqueueReadBuffer(context_->queue.get(), MemoryOf(*read.buffer), CL_FALSE, read.offset,
                                        read.bytes.size(), read.bytes.data(), 0, nullptr, nullptr),
                 "clEnqueueReadBuffer");
  }

  std::shared_ptr<Context> context_;
  const Api& api_;
  DeviceInfo info_;
  HostBuffers<cl_mem> wrapped_;
};

absl::StatusOr<Owned<cl_command_queue>> CreateQueue(const Api& api, cl_context context, cl_device_id device,
                                                    cl_command_queue_properties properties) {
  return Create("clCreateCommandQueue", api.CreateCommandQueue, api.ReleaseCommandQueue, context, device,
                properties);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Device>> Open(const Api& api, cl_device_id device, const DeviceInfo& info) {
  RUNG_ASSIGN_OR_RETURN(const Owned<cl_context> context,
                        Create("clCreateContext", api.CreateContext, api.ReleaseContext, nullptr, 1, &device,
                               nullptr, nullptr));
  RUNG_ASSIGN_OR_RETURN(const Owned<cl_command_queue> queue, CreateQueue(api, context.get(), device, 0));
  return Adopt(api, device, context.get(), queue.get(), info);
}

absl::StatusOr<std::unique_ptr<Device>> Adopt(const Api& api, cl_device_id device, cl_context context,
                                              cl_command_queue queue, const DeviceInfo& info) {
  RUNG_ASSIGN_OR_RETURN(Owned<cl_context> own_context,
                        Retain("clRetainContext", api.RetainContext, api.ReleaseContext, context));
  RUNG_ASSIGN_OR_RETURN(
      Owned<cl_command_queue> own_queue,
      Retain("clRetainCommandQueue", api.RetainCommandQueue, api.ReleaseCommandQueue, queue));
  RUNG_ASSIGN_OR_RETURN(Owned<cl_command_queue> timed_queue,
                        CreateQueue(api, context, device, CL_QUEUE_PROFILING_ENABLE));
  return std::make_unique<ClDevice>(
      std::make_shared<Context>(
          Context{api, device, std::move(own_context), std::move(own_queue), std::move(timed_queue)}),
      info);
}

absl::StatusOr<DeviceTensor> Wrap(Runtime& runtime, const TensorDef& def, cl_mem buffer, int64_t offset) {
  auto* device = dynamic_cast<ClDevice*>(&runtime.device());
  if (device == nullptr) return Invalid("the runtime is not an OpenCL one");
  if (buffer == nullptr) return Invalid("the buffer is null");
  RUNG_ASSIGN_OR_RETURN(const BufferView whole, device->Wrap(buffer));
  return runtime.Wrap(def, whole, offset);
}

}  // namespace rung::opencl
