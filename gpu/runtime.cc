#include <rung/gpu/runtime.h>

#include <rung/gpu/probe.h>
#include <rung/gpu/program_cache.h>

namespace rung {
namespace {

absl::Status CheckSize(const TensorDef& def, size_t bytes) {
  if (std::cmp_equal(bytes, def.bytes())) return absl::OkStatus();
  return Invalid(def.ToString(), " has ", def.bytes(), " bytes, not ", bytes);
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
      programs_(std::make_unique<ProgramCache>(
          *device_, DiskCache(options.cache_folder, options.cache_limit_bytes, options.cache_is_read_only))) {
}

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

absl::StatusOr<DeviceTensor> Runtime::Wrap(const TensorDef& def, const BufferView& whole,
                                           int64_t offset) const {
  if (offset < 0 || offset > whole.bytes - def.device_bytes()) {
    return Invalid(def.ToString(), " fills ", def.device_bytes(), " bytes, which at offset ", offset,
                   " do not lie within a buffer of ", whole.bytes);
  }
  const int64_t start = whole.offset + offset;
  if (start % info_.binding_alignment != 0)
    return Invalid("offset ", start, " is not a multiple of ", info_.binding_alignment);
  // A kernel binds a word even of an empty tensor, which the buffer may not have.
  if (def.device_bytes() == 0) return Invalid(def.ToString(), " is empty; allocate it instead");
  return DeviceTensor(def, {whole.buffer, start, def.device_bytes()}, device_);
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
  return Upload(from.bytes(), to);
}

absl::Status Runtime::Upload(std::span<const std::byte> from, const DeviceTensor& to) {
  RUNG_RETURN_IF_ERROR(CheckTensor(to, to.def_));
  RUNG_RETURN_IF_ERROR(CheckSize(to.def_, from.size()));
  return from.empty() ? absl::OkStatus() : device_->Write(*to.view_.buffer, to.view_.offset, from);
}

absl::StatusOr<HostTensor> Runtime::Download(const DeviceTensor& tensor) {
  RUNG_ASSIGN_OR_RETURN(HostTensor result, HostTensor::Zeros(tensor.def()));
  RUNG_RETURN_IF_ERROR(Download(tensor, result));
  return result;
}

absl::Status Runtime::Download(const DeviceTensor& from, HostTensor& to) {
  RUNG_RETURN_IF_ERROR(CheckTensor(from, to.def()));
  return Download(from, to.bytes());
}

absl::Status Runtime::Download(const DeviceTensor& from, std::span<std::byte> to) {
  RUNG_RETURN_IF_ERROR(CheckTensor(from, from.def_));
  RUNG_RETURN_IF_ERROR(CheckSize(from.def_, to.size()));
  return to.empty() ? absl::OkStatus() : device_->Read(*from.view_.buffer, from.view_.offset, to);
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
    const auto overlaps = [&](const DeviceTensor& other) { return other.view_.Overlaps(outputs[i].view_); };
    if (std::any_of(inputs.begin(), inputs.end(), overlaps) ||
        std::any_of(outputs.data(), &outputs[i], overlaps)) {
      return Invalid("output ", i, " overlaps another tensor of the operation");
    }
  }
  return absl::OkStatus();
}

absl::Status Runtime::Exchange(std::span<const std::span<const std::byte>> sources,
                               const std::vector<DeviceTensor>& inputs, Recording& recording,
                               const std::vector<DeviceTensor>& outputs,
                               std::span<const std::span<std::byte>> targets) {
  const auto list = [&](const char* what, auto arrays, const std::vector<DeviceTensor>& tensors,
                        auto& transfers) {
    if (arrays.size() != tensors.size())
      return Invalid("there are ", tensors.size(), " ", what, "s; got ", arrays.size());
    transfers.clear();
    for (size_t i = 0; i < arrays.size(); ++i) {
      const DeviceTensor& tensor = tensors[i];
      RUNG_RETURN_IF_ERROR(CheckTensor(tensor, tensor.def_));
      if (arrays[i].empty() && tensor.view_.buffer->is_hosts) continue;
      if (std::ssize(arrays[i]) != tensor.def_.bytes())
        return Invalid(what, " ", i, " is ", tensor.def_.ToString(), "; got ", arrays[i].size(), " bytes");
      if (!arrays[i].empty())
        transfers.push_back({tensor.view_.buffer.get(), tensor.view_.offset, arrays[i]});
    }
    return absl::OkStatus();
  };
  RUNG_RETURN_IF_ERROR(list("input", sources, inputs, writes_));
  RUNG_RETURN_IF_ERROR(list("output", targets, outputs, reads_));
  return device_->Exchange(writes_, recording, reads_);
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
