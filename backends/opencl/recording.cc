#include <rung/backends/opencl/recording.h>

#include <rung/backends/opencl/embedding.h>
#include <rung/backends/opencl/program.h>
#include <rung/base/shape.h>

namespace rung::opencl {
namespace {

absl::Status CheckAccess(const Buffer& buffer, bool is_written) {
  const cl_mem_flags flags = static_cast<const ClBuffer&>(buffer).flags;
  if (is_written && (flags & CL_MEM_READ_ONLY))
    return Invalid("a kernel would write a CL_MEM_READ_ONLY buffer");
  if (!is_written && (flags & CL_MEM_WRITE_ONLY))
    return Invalid("a kernel would read a CL_MEM_WRITE_ONLY buffer");
  return absl::OkStatus();
}

// Each dispatch has a kernel object of its own with its arguments set, so a replay only enqueues.
class ClRecording final : public Recording {
 public:
  explicit ClRecording(std::shared_ptr<Context> context) : context_(std::move(context)) {}

  absl::Status Add(Dispatch dispatch) {
    const Api& api = context_->api;
    const auto& program = static_cast<const ClProgram&>(*dispatch.program);
    RUNG_ASSIGN_OR_RETURN(Owned<cl_kernel> kernel, program.CreateKernel());
    cl_uint argument = 0;
    for (const BufferView& view : dispatch.bindings) {
      if (view.buffer->is_hosts)
        RUNG_RETURN_IF_ERROR(CheckAccess(*view.buffer, dispatch.is_written[argument]));
      RUNG_ASSIGN_OR_RETURN(cl_mem memory, Bindable(view));
      RUNG_RETURN_IF_ERROR(
          Check(api.SetKernelArg(kernel.get(), argument++, sizeof(cl_mem), &memory), "clSetKernelArg"));
    }
    dispatch.uniforms.resize(RoundUp(std::ssize(dispatch.uniforms), kUniformsPerArgument));
    for (size_t i = 0; i < dispatch.uniforms.size(); i += kUniformsPerArgument) {
      RUNG_RETURN_IF_ERROR(
          Check(api.SetKernelArg(kernel.get(), argument++, 4 * kUniformsPerArgument, &dispatch.uniforms[i]),
                "clSetKernelArg"));
    }
    commands_.push_back({std::move(kernel), dispatch.groups * program.group_size(), program.group_size()});
    dispatches_.push_back(std::move(dispatch));
    return absl::OkStatus();
  }

  absl::Status Run() override { return Submit(context_->queue.get(), nullptr, nullptr); }

  absl::StatusOr<double> RunTimed() override {
    if (commands_.empty()) return 0.0;
    const Api& api = context_->api;
    // The other queue may hold work that nobody has waited for.
    RUNG_RETURN_IF_ERROR(Finish(api, context_->queue.get(), absl::OkStatus()));
    cl_event first = nullptr;
    cl_event last = nullptr;
    const absl::Status status = Submit(context_->timed_queue.get(), &first, &last);
    const Owned<cl_event> owners[] = {{first, api.ReleaseEvent}, {last, api.ReleaseEvent}};
    RUNG_RETURN_IF_ERROR(status);
    const auto start = Query<cl_ulong>(api.GetEventProfilingInfo, first, CL_PROFILING_COMMAND_START);
    const auto end =
        Query<cl_ulong>(api.GetEventProfilingInfo, last != nullptr ? last : first, CL_PROFILING_COMMAND_END);
    if (start == 0 || end == 0) return absl::UnimplementedError("the driver gives no timestamps");
    return static_cast<double>(end - start) / 1000;
  }

  absl::StatusOr<cl_event> Start(std::span<const cl_event> after) {
    const Api& api = context_->api;
    cl_command_queue queue = context_->queue.get();
    if (!after.empty()) {
      RUNG_RETURN_IF_ERROR(Check(api.EnqueueBarrierWithWaitList(queue, after.size(), after.data(), nullptr),
                                 "clEnqueueBarrierWithWaitList"));
    }
    RUNG_RETURN_IF_ERROR(Enqueue());
    cl_event event = nullptr;
    RUNG_RETURN_IF_ERROR(
        Check(api.EnqueueMarkerWithWaitList(queue, 0, nullptr, &event), "clEnqueueMarkerWithWaitList"));
    Owned<cl_event> done(event, api.ReleaseEvent);
    RUNG_RETURN_IF_ERROR(Check(api.Flush(queue), "clFlush"));
    return done.release();
  }

  absl::Status Enqueue() { return Enqueue(context_->queue.get(), nullptr, nullptr); }

 private:
  struct Command {
    Owned<cl_kernel> kernel;
    size_t global_size;
    size_t local_size;
  };

  absl::StatusOr<cl_mem> Bindable(const BufferView& view) {
    // A kernel may not be given a buffer together with a part of it.
    auto& whole = static_cast<ClBuffer&>(*view.buffer);
    if (view.bytes == whole.bytes) return whole.memory.get();
    const std::pair place(view.offset, view.bytes);
    if (const auto found = whole.parts.find(place); found != whole.parts.end()) return found->second.get();
    const cl_buffer_region region = {static_cast<size_t>(view.offset), static_cast<size_t>(view.bytes)};
    RUNG_ASSIGN_OR_RETURN(Owned<cl_mem> part, Create("clCreateSubBuffer", context_->api.CreateSubBuffer,
                                                     context_->api.ReleaseMemObject, MemoryOf(*view.buffer),
                                                     0, CL_BUFFER_CREATE_TYPE_REGION, &region));
    return whole.parts.emplace(place, std::move(part)).first->second.get();
  }

  absl::Status Enqueue(cl_command_queue queue, cl_event* first, cl_event* last) {
    const Api& api = context_->api;
    for (size_t i = 0; i < commands_.size(); ++i) {
      const Command& command = commands_[i];
      if (i > 0 && dispatches_[i].starts_submission) RUNG_RETURN_IF_ERROR(Check(api.Flush(queue), "clFlush"));
      cl_event* event = i == 0 ? first : i + 1 == commands_.size() ? last : nullptr;
      RUNG_RETURN_IF_ERROR(
          Check(api.EnqueueNDRangeKernel(queue, command.kernel.get(), 1, nullptr, &command.global_size,
                                         &command.local_size, 0, nullptr, event),
                "clEnqueueNDRangeKernel"));
    }
    return absl::OkStatus();
  }

  absl::Status Submit(cl_command_queue queue, cl_event* first, cl_event* last) {
    return Finish(context_->api, queue, Enqueue(queue, first, last));
  }

  std::shared_ptr<Context> context_;
  // Kept for their buffers and programs.
  std::vector<Dispatch> dispatches_;
  std::vector<Command> commands_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Recording>> RecordDispatches(std::shared_ptr<Context> context,
                                                            std::vector<Dispatch> dispatches) {
  auto recording = std::make_unique<ClRecording>(std::move(context));
  for (Dispatch& dispatch : dispatches) RUNG_RETURN_IF_ERROR(recording->Add(std::move(dispatch)));
  return recording;
}

absl::Status EnqueueDispatches(Recording& recording) {
  return static_cast<ClRecording&>(recording).Enqueue();
}

absl::StatusOr<cl_event> Enqueue(Recording& recording, std::span<const cl_event> after) {
  auto* own = dynamic_cast<ClRecording*>(&recording);
  if (own == nullptr) return Invalid("the recording is not an OpenCL one");
  return own->Start(after);
}

}  // namespace rung::opencl
