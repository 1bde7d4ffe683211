#include <rung/gpu/runtime.h>

#include <rung/gpu/argument_packing.h>
#include <rung/gpu/probe.h>
#include <rung/gpu/program_cache.h>

namespace rung {
namespace {

bool Overlap(const BufferView& a, const BufferView& b) {
  return a.buffer == b.buffer &&
         std::max(a.offset, b.offset) < std::min(a.offset + a.bytes, b.offset + b.bytes);
}

}  // namespace

absl::StatusOr<DeviceTensor> DeviceTensor::View(const TensorDef& def, int64_t offset) const {
  const int64_t alignment = device_->info().binding_alignment;
  if (offset % alignment != 0) return Invalid("offset ", offset, " is not a multiple of ", alignment);
  if (offset < 0 || offset > view_.bytes - def.device_bytes()) {
    return Invalid(def.ToString(), " at offset ", offset, " does not lie within ", def_.ToString());
  }
  return DeviceTensor(def, {view_.buffer, view_.offset + offset, def.device_bytes()}, device_);
}

Runtime::Runtime(std::unique_ptr<Device> device, const RuntimeOptions& options)
    : device_(std::move(device)),
      info_(device_->info()),
      programs_(std::make_unique<ProgramCache>(*device_,
                                               DiskCache(options.cache_folder, options.cache_limit_bytes))) {}

Runtime::~Runtime() = default;

absl::StatusOr<std::unique_ptr<Runtime>> Runtime::Create(std::unique_ptr<Device> device,
                                                         const RuntimeOptions& options) {
  if (device == nullptr) return Invalid("the device is null");
  std::unique_ptr<Runtime> runtime(new Runtime(std::move(device), options));
  const absl::StatusOr<Features> features = ProbeFeatures(*runtime->device_, *runtime->programs_);
  RUNG_RETURN_IF_ERROR(WithContext("cannot use " + runtime->info_.name, features.status()));
  runtime->info_.target.features = *features;
  return runtime;
}

int Runtime::compilations() const { return programs_->compilations(); }

absl::StatusOr<BufferView> Runtime::AllocateBuffer(int64_t bytes, std::span<const std::byte> contents) {
  if (bytes > info_.max_allocation_bytes) {
    return OverLimit(bytes, " bytes are over the limit of ", info_.max_allocation_bytes,
                     " for one buffer on ", info_.name);
  }
  // Neither API has empty buffers.
  RUNG_ASSIGN_OR_RETURN(std::shared_ptr<Buffer> buffer, device_->Allocate(std::max<int64_t>(bytes, 4)));
  if (!contents.empty()) RUNG_RETURN_IF_ERROR(device_->Write(*buffer, 0, contents));
  return BufferView{std::move(buffer), 0, bytes};
}

absl::StatusOr<DeviceTensor> Runtime::Allocate(const TensorDef& def) {
  const absl::StatusOr<BufferView> view = AllocateBuffer(def.device_bytes());
  RUNG_RETURN_IF_ERROR(WithContext("cannot allocate " + def.ToString(), view.status()));
  return DeviceTensor(def, *view, device_);
}

absl::StatusOr<DeviceTensor> Runtime::Upload(const HostTensor& tensor) {
  RUNG_ASSIGN_OR_RETURN(DeviceTensor result, Allocate(tensor.def()));
  RUNG_RETURN_IF_ERROR(Upload(tensor, result));
  return result;
}

absl::Status Runtime::Upload(const HostTensor& from, const DeviceTensor& to) {
  RUNG_RETURN_IF_ERROR(CheckTensor(to, from.def()));
  return from.size() == 0 ? absl::OkStatus()
                          : device_->Write(*to.view_.buffer, to.view_.offset, from.bytes());
}

absl::StatusOr<HostTensor> Runtime::Download(const DeviceTensor& tensor) {
  RUNG_ASSIGN_OR_RETURN(HostTensor result, HostTensor::Zeros(tensor.def()));
  RUNG_RETURN_IF_ERROR(Download(tensor, result));
  return result;
}

absl::Status Runtime::Download(const DeviceTensor& from, HostTensor& to) {
  RUNG_RETURN_IF_ERROR(CheckTensor(from, to.def()));
  return to.size() == 0 ? absl::OkStatus() : device_->Read(*from.view_.buffer, from.view_.offset, to.bytes());
}

absl::Status Runtime::CheckTensor(const DeviceTensor& tensor, const TensorDef& expected) const {
  if (tensor.device_ != device_)
    return Invalid("the tensor ", tensor.def_.ToString(), " belongs to another runtime");
  if (tensor.def_ != expected)
    return Invalid("got a tensor of ", tensor.def_.ToString(), " for ", expected.ToString());
  return absl::OkStatus();
}

absl::Status Runtime::CheckTensors(const GPUOperation& operation, const std::vector<DeviceTensor>& inputs,
                                   const std::vector<DeviceTensor>& outputs) const {
  std::vector<TensorDef> expected;
  for (const Operand& operand : operation.definition.inputs) {
    if (!operand.constant) expected.push_back(operand);
  }
  if (inputs.size() != expected.size() || outputs.size() != operation.outputs.size()) {
    return Invalid("the operation takes ", expected.size(), " inputs besides its constants and has ",
                   operation.outputs.size(), " outputs; got ", inputs.size(), " and ", outputs.size());
  }
  for (size_t i = 0; i < inputs.size(); ++i) RUNG_RETURN_IF_ERROR(CheckTensor(inputs[i], expected[i]));
  for (size_t i = 0; i < outputs.size(); ++i) {
    RUNG_RETURN_IF_ERROR(CheckTensor(outputs[i], operation.outputs[i]));
    const auto overlaps = [&](const DeviceTensor& other) { return Overlap(other.view_, outputs[i].view_); };
    if (std::any_of(inputs.begin(), inputs.end(), overlaps) ||
        std::any_of(outputs.data(), &outputs[i], overlaps)) {
      return Invalid("output ", i, " overlaps another tensor of the operation");
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Dispatch>> Runtime::Bind(const GPUOperation& operation, const Launch& launch,
                                                    const std::vector<DeviceTensor>& inputs,
                                                    const std::vector<DeviceTensor>& outputs) {
  RUNG_ASSIGN_OR_RETURN(const Plan plan, PlanWithinLimits(operation, info_, launch));
  const std::vector<Operand>& operands = operation.definition.inputs;
  std::vector<BufferView> operand_views(operands.size());
  for (size_t i = 0, next = 0; i < operands.size(); ++i) {
    if (!operands[i].constant) operand_views[i] = inputs[next++].view_;
  }
  std::vector<BufferView> owned_views(plan.buffers.size());
  // Constants and scratch get memory only if some kernel binds them.
  const auto resolve = [&](const BufferRef& ref) -> absl::StatusOr<BufferView> {
    if (ref.kind == BufferRef::Kind::kOutput) return outputs[ref.index].view_;
    BufferView& view = (ref.kind == BufferRef::Kind::kInput ? operand_views : owned_views)[ref.index];
    if (view.buffer == nullptr && ref.kind == BufferRef::Kind::kInput) {
      const Operand& operand = operands[ref.index];
      RUNG_ASSIGN_OR_RETURN(view, AllocateBuffer(operand.device_bytes(), operand.constant->bytes()));
    } else if (view.buffer == nullptr) {
      const Plan::OwnedBuffer& owned = plan.buffers[ref.index];
      RUNG_ASSIGN_OR_RETURN(view, AllocateBuffer(owned.bytes, std::as_bytes(std::span(owned.contents))));
    }
    return view;
  };

  std::vector<Dispatch> setup;
  std::vector<Dispatch> dispatches;
  for (const Plan::Step& step : plan.steps) {
    Dispatch dispatch;
    RUNG_ASSIGN_OR_RETURN(dispatch.program, programs_->Get(step.code, info_.target));
    for (const BufferRef& ref : step.bindings) {
      RUNG_ASSIGN_OR_RETURN(const BufferView whole, resolve(ref));
      // An empty tensor is bound as the one word that it was given, and never read.
      dispatch.bindings.push_back({whole.buffer, whole.offset + ref.offset, std::max<int64_t>(ref.bytes, 4)});
    }
    dispatch.uniforms = step.code.UniformBits();
    for (int64_t first = 0; first < step.groups; first += info_.max_groups) {
      dispatch.uniforms[0] = first;
      dispatch.groups = std::min(step.groups - first, info_.max_groups);
      (step.runs_once ? setup : dispatches).push_back(dispatch);
    }
  }
  if (!setup.empty()) {
    // Constants that only these dispatches bind are freed with them.
    RUNG_ASSIGN_OR_RETURN(const std::unique_ptr<Recording> recording, device_->Record(std::move(setup)));
    RUNG_RETURN_IF_ERROR(recording->Run());
  }
  return dispatches;
}

absl::StatusOr<std::unique_ptr<Recording>> Runtime::Record(const GPUOperation& operation,
                                                           const std::vector<DeviceTensor>& inputs,
                                                           const std::vector<DeviceTensor>& outputs,
                                                           const std::optional<Launch>& launch) {
  if (!operation.plan || !operation.launches) return Invalid("the operation is empty");
  RUNG_RETURN_IF_ERROR(CheckTensors(operation, inputs, outputs));
  for (Launch attempt = launch ? *launch : LaunchOf(operation);; attempt.group_size /= 2) {
    absl::StatusOr<std::vector<Dispatch>> dispatches = Bind(operation, attempt, inputs, outputs);
    // OpenCL tells only after compiling how large a group a kernel's registers allow.
    if (absl::IsOutOfRange(dispatches.status()) && attempt.group_size > 1) continue;
    RUNG_RETURN_IF_ERROR(dispatches.status());
    return device_->Record(*std::move(dispatches));
  }
}

absl::StatusOr<HostTensor> Runtime::Run(const GPUOperation& operation, const std::vector<HostTensor>& inputs,
                                        const std::optional<Launch>& launch) {
  if (operation.outputs.size() != 1) return Invalid("Run needs one output, not ", operation.outputs.size());
  RUNG_ASSIGN_OR_RETURN(const Tensors tensors, MakeResident(operation, inputs));
  RUNG_ASSIGN_OR_RETURN(const std::unique_ptr<Recording> recording,
                        Record(operation, tensors.inputs, tensors.outputs, launch));
  RUNG_RETURN_IF_ERROR(recording->Run());
  return Download(tensors.outputs[0]);
}

absl::StatusOr<Runtime::Tensors> Runtime::MakeResident(const GPUOperation& operation,
                                                       const std::vector<HostTensor>& inputs) {
  Tensors tensors;
  for (const HostTensor& input : inputs) {
    RUNG_ASSIGN_OR_RETURN(DeviceTensor tensor, Upload(input));
    tensors.inputs.push_back(std::move(tensor));
  }
  for (const TensorDef& output : operation.outputs) {
    RUNG_ASSIGN_OR_RETURN(DeviceTensor tensor, Allocate(output));
    tensors.outputs.push_back(std::move(tensor));
  }
  return tensors;
}

}  // namespace rung
