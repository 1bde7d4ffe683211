#include <rung/backends/opencl/device.h>

#include <rung/backends/host_buffers.h>
#include <rung/backends/opencl/embedding.h>

#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include <map>
#include <set>

namespace rung::opencl {
namespace {

struct Context {
  Api api;
  cl_device_id device;
  Owned<cl_context> context;
  Owned<cl_command_queue> queue;
  // Profiling slows every command on some drivers, so timed runs have a queue of their own.
  Owned<cl_command_queue> timed_queue;
};

struct ClBuffer final : Buffer {
  ClBuffer(Owned<cl_mem> handle, int64_t size) : memory(std::move(handle)), bytes(size) {}

  Owned<cl_mem> memory;
  int64_t bytes;
  cl_mem_flags flags = CL_MEM_READ_WRITE;
  // By offset and size. They last as long as the buffer: PoCL 7.1 can abort if one is freed while that is in
  // use.
  std::map<std::pair<int64_t, int64_t>, Owned<cl_mem>> parts;
};

cl_mem MemoryOf(Buffer& buffer) { return static_cast<ClBuffer&>(buffer).memory.get(); }

absl::Status CheckAccess(const Buffer& buffer, bool is_written) {
  const cl_mem_flags flags = static_cast<const ClBuffer&>(buffer).flags;
  if (is_written && (flags & CL_MEM_READ_ONLY))
    return Invalid("a kernel would write a CL_MEM_READ_ONLY buffer");
  if (!is_written && (flags & CL_MEM_WRITE_ONLY))
    return Invalid("a kernel would read a CL_MEM_WRITE_ONLY buffer");
  return absl::OkStatus();
}

// Waits also after a failure, so that nothing is left running.
absl::Status Finish(const Api& api, cl_command_queue queue, absl::Status enqueued) {
  const cl_int code = api.Finish(queue);
  // If the wait itself lacked memory, copies may still be using the caller's arrays.
  if (code != CL_SUCCESS) api.Finish(queue);
  enqueued.Update(Check(code, "clFinish"));
  return enqueued;
}

std::string EntryOf(const ProgramSource& source) {
  return absl::StrCat("rung_", source.name, "_", source.id);
}

// One text for all the kernels. Each starts with paragraphs of helpers, which must be defined once.
std::string Join(const std::vector<ProgramSource>& sources) {
  std::string text;
  std::set<absl::string_view> defined;
  for (const ProgramSource& source : sources) {
    const absl::string_view own = source.text;
    const size_t kernel = std::min(own.find("__kernel"), own.size());
    for (const absl::string_view paragraph : absl::StrSplit(own.substr(0, kernel), "\n\n")) {
      if (defined.insert(paragraph).second) absl::StrAppend(&text, paragraph, "\n\n");
    }
    absl::StrAppend(
        &text, absl::StrReplaceAll(own.substr(kernel), {{"rung_" + source.name, EntryOf(source)}}), "\n");
  }
  return text;
}

class ClProgram final : public Program {
 public:
  ClProgram(std::shared_ptr<Context> context, std::shared_ptr<_cl_program> program,
            const ProgramSource& source)
      : context_(std::move(context)),
        program_(std::move(program)),
        name_(EntryOf(source)),
        group_size_(source.group_size) {}

  size_t group_size() const { return group_size_; }

  absl::StatusOr<Owned<cl_kernel>> CreateKernel() const {
    return Create("clCreateKernel", context_->api.CreateKernel, context_->api.ReleaseKernel, program_.get(),
                  name_.c_str());
  }

  absl::StatusOr<std::string> Serialize() const override {
    const Api& api = context_->api;
    // A host's context may have other devices, and the answers have a place for each.
    const size_t count = Query<cl_uint>(api.GetProgramInfo, program_.get(), CL_PROGRAM_NUM_DEVICES);
    const auto list = [&](cl_program_info what, auto& places) {
      const size_t bytes = std::span(places).size_bytes();
      return Check(api.GetProgramInfo(program_.get(), what, bytes, places.data(), nullptr),
                   "clGetProgramInfo");
    };
    std::vector<cl_device_id> devices(count);
    std::vector<size_t> sizes(count);
    RUNG_RETURN_IF_ERROR(list(CL_PROGRAM_DEVICES, devices));
    RUNG_RETURN_IF_ERROR(list(CL_PROGRAM_BINARY_SIZES, sizes));
    const size_t own = std::find(devices.begin(), devices.end(), context_->device) - devices.begin();
    if (own == count || sizes[own] == 0) return absl::UnimplementedError("the driver gives no binaries");
    std::vector<std::string> binaries(count);
    std::vector<char*> places(count);
    for (size_t i = 0; i < count; ++i) places[i] = binaries[i].append(sizes[i], '\0').data();
    RUNG_RETURN_IF_ERROR(list(CL_PROGRAM_BINARIES, places));
    return std::move(binaries[own]);
  }

 private:
  std::shared_ptr<Context> context_;
  std::shared_ptr<_cl_program> program_;
  std::string name_;
  size_t group_size_;
};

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
    for (const uint32_t& uniform : dispatch.uniforms) {
      RUNG_RETURN_IF_ERROR(
          Check(api.SetKernelArg(kernel.get(), argument++, sizeof(uniform), &uniform), "clSetKernelArg"));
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
    RUNG_RETURN_IF_ERROR(Enqueue(queue));
    cl_event event = nullptr;
    RUNG_RETURN_IF_ERROR(
        Check(api.EnqueueMarkerWithWaitList(queue, 0, nullptr, &event), "clEnqueueMarkerWithWaitList"));
    Owned<cl_event> done(event, api.ReleaseEvent);
    RUNG_RETURN_IF_ERROR(Check(api.Flush(queue), "clFlush"));
    return done.release();
  }

  absl::Status Enqueue(cl_command_queue queue, cl_event* first = nullptr, cl_event* last = nullptr) {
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

  absl::Status Submit(cl_command_queue queue, cl_event* first, cl_event* last) {
    return Finish(context_->api, queue, Enqueue(queue, first, last));
  }

  std::shared_ptr<Context> context_;
  // Kept for their buffers and programs.
  std::vector<Dispatch> dispatches_;

  std::vector<Command> commands_;
};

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
      RUNG_RETURN_IF_ERROR(static_cast<ClRecording&>(recording).Enqueue(context_->queue.get()));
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
    const ProgramSource& source = sources[0];
    RUNG_ASSIGN_OR_RETURN(const std::shared_ptr<_cl_program> handle,
                          CreateProgram(Join(sources), serialized));
    const std::string options =
        absl::StrCat("-w", source.features.exact_divide ? " -cl-fp32-correctly-rounded-divide-sqrt" : "",
                     source.features.flushes_denormals ? " -cl-denorms-are-zero" : "",
                     source.features.dot_khr ? " -cl-std=CL3.0" : "",
                     // Its interpreter takes a vector's true for 255 in optimized code.
                     info_.driver.starts_with("Oclgrind") ? " -cl-opt-disable" : "");
    if (const cl_int code =
            api_.BuildProgram(handle.get(), 1, &context_->device, options.c_str(), nullptr, nullptr);
        code != CL_SUCCESS) {
      return absl::InternalError(absl::StrCat(
          "kernel ", source.name, sources.size() > 1 ? ", or one beside it," : "",
          " did not compile (OpenCL error ", code, "):\n",
          QueryText(api_.GetProgramBuildInfo, handle.get(), context_->device, CL_PROGRAM_BUILD_LOG)));
    }
    std::vector<ProgramOr> programs;
    programs.reserve(sources.size());
    for (const ProgramSource& each : sources) programs.push_back(KernelOf(handle, each));
    return programs;
  }

  absl::StatusOr<std::unique_ptr<Recording>> Record(std::vector<Dispatch> dispatches) override {
    auto recording = std::make_unique<ClRecording>(context_);
    for (Dispatch& dispatch : dispatches) RUNG_RETURN_IF_ERROR(recording->Add(std::move(dispatch)));
    return recording;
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

  ProgramOr KernelOf(const std::shared_ptr<_cl_program>& handle, const ProgramSource& source) const {
    const auto program = std::make_shared<ClProgram>(context_, handle, source);
    RUNG_ASSIGN_OR_RETURN(const Owned<cl_kernel> kernel, program->CreateKernel());
    absl::Status status;
    const auto limit = Query<size_t>(Noting(status, "clGetKernelWorkGroupInfo", api_.GetKernelWorkGroupInfo),
                                     kernel.get(), context_->device, CL_KERNEL_WORK_GROUP_SIZE);
    RUNG_RETURN_IF_ERROR(status);
    if (program->group_size() > limit) {
      return absl::OutOfRangeError(
          absl::StrCat("kernel ", source.name, " allows groups of ", limit, ", not ", source.group_size));
    }
    return program;
  }

  absl::StatusOr<Owned<cl_program>> CreateProgram(const std::string& text, const std::string& binary) const {
    cl_context context = context_->context.get();
    if (binary.empty()) {
      const char* lines = text.c_str();
      return Create("clCreateProgramWithSource", api_.CreateProgramWithSource, api_.ReleaseProgram, context,
                    1, &lines, nullptr);
    }
    const size_t size = binary.size();
    const auto* data = reinterpret_cast<const unsigned char*>(binary.data());
    return Create("clCreateProgramWithBinary", api_.CreateProgramWithBinary, api_.ReleaseProgram, context, 1,
                  &context_->device, &size, &data, nullptr);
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

absl::StatusOr<cl_event> Enqueue(Recording& recording, std::span<const cl_event> after) {
  auto* own = dynamic_cast<ClRecording*>(&recording);
  if (own == nullptr) return Invalid("the recording is not an OpenCL one");
  return own->Start(after);
}

}  // namespace rung::opencl
