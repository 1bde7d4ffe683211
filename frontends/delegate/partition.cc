#include <rung/delegate/partition.h>

#include <rung/delegate/describe.h>
#include <rung/delegate/log.h>

#include <algorithm>
#include <map>

namespace rung::delegate {

Partition::Partition(Runtime& runtime, const BuildOptions& options, const litert::Subgraph& model,
                     std::span<const int> operators, std::span<const int> inputs,
                     std::span<const int> outputs)
    : runtime_(runtime), options_(options) {
  std::map<int, int> own_indices = {{litert::kOmitted, litert::kOmitted}};
  const auto own = [&](int tensor) {
    const auto [entry, is_new] = own_indices.try_emplace(tensor, static_cast<int>(tensors_.size()));
    if (is_new) {
      tensors_.push_back(tensor);
      graph_.tensors.push_back(model.tensors[tensor]);
    }
    return entry->second;
  };
  for (const int index : operators) {
    litert::Operator& op = graph_.operators.emplace_back(model.operators[index]);
    for (int& tensor : op.inputs) tensor = own(tensor);
    for (int& tensor : op.outputs) tensor = own(tensor);
  }
  for (const int tensor : inputs) {
    if (tensor != litert::kOmitted && !model.tensors[tensor].constant) graph_.inputs.push_back(own(tensor));
  }
  for (const int tensor : outputs) graph_.outputs.push_back(own(tensor));
  inputs_.resize(graph_.inputs.size());
  outputs_.resize(graph_.outputs.size());
}

absl::Status Partition::Compile() {
  RUNG_ASSIGN_OR_RETURN(session_,
                        litert::Session::Create(runtime_, graph_, options_.lowering, options_.compile));
  own_ = {session_->executable().inputs(), session_->executable().outputs()};
  bound_version_ = 0;
  is_ready_ = true;
  return absl::OkStatus();
}

absl::Status Partition::Resize(const abi::Context& context) {
  for (size_t i = 0; i < tensors_.size(); ++i) {
    RUNG_ASSIGN_OR_RETURN(const Shape shape, ShapeOf(context.tensors[tensors_[i]]));
    if (std::exchange(graph_.tensors[i].shape, shape) != shape) is_ready_ = false;
  }
  if (is_ready_) return absl::OkStatus();

  session_.reset();
  own_ = {};
  reference_.reset();
  const auto has_elements = [&](int tensor) { return graph_.tensors[tensor].shape.elements() > 0; };
  if (std::ranges::any_of(graph_.outputs, has_elements)) {
    if (const absl::Status status = Compile(); !status.ok()) {
      RUNG_ASSIGN_OR_RETURN(reference_, litert::Lower(graph_, options_.lowering));
      Log("after a resize, ", graph_.operators.size(),
          " nodes run on rung's scalar reference, which is slow: ", status.message());
    }
  }
  is_ready_ = true;
  return absl::OkStatus();
}

std::vector<int> Partition::Border() const {
  std::vector<int> border;
  for (const std::vector<int>* side : {&graph_.inputs, &graph_.outputs}) {
    for (const int own_index : *side) border.push_back(tensors_[own_index]);
  }
  return border;
}

absl::Status Partition::Bind(const BoundBuffers& buffers) {
  const auto replace = [&](const std::vector<int>& border, std::vector<DeviceTensor>& tensors) {
    for (size_t i = 0; i < border.size(); ++i) {
      const DeviceTensor* buffer = buffers.Find(tensors_[border[i]]);
      if (buffer == nullptr || tensors[i].def().bytes() == 0) continue;
      const absl::StatusOr<DeviceTensor> view = buffer->View(tensors[i].def(), 0);
      RUNG_RETURN_IF_ERROR(
          WithContext(absl::StrCat("the buffer of tensor ", tensors_[border[i]]), view.status()));
      tensors[i] = *view;
    }
    return absl::OkStatus();
  };
  Runtime::Tensors tensors = own_;
  RUNG_RETURN_IF_ERROR(replace(graph_.inputs, tensors.inputs));
  RUNG_RETURN_IF_ERROR(replace(graph_.outputs, tensors.outputs));
  RUNG_RETURN_IF_ERROR(session_->executable().Bind(tensors.inputs, tensors.outputs));
  bound_version_ = buffers.version();
  return absl::OkStatus();
}

absl::Status Partition::Run(const abi::Context& context, const BoundBuffers& buffers) {
  if (!is_ready_) return absl::FailedPreconditionError("the last resize failed");
  if (session_ && bound_version_ != buffers.version()) RUNG_RETURN_IF_ERROR(Bind(buffers));
  const auto is_bound = [&](int tensor) { return buffers.Find(tensor) != nullptr; };
  if (reference_ && std::ranges::any_of(tensors_, is_bound))
    return absl::FailedPreconditionError(
        "at this size the nodes are off the device, so they cannot use bound buffers");
  // The interpreter moves its tensors without notice.
  const auto bytes_of = [&](int own_index) {
    if (is_bound(tensors_[own_index])) return std::span<std::byte>();
    const abi::Tensor& tensor = context.tensors[tensors_[own_index]];
    return std::span(tensor.data, tensor.data == nullptr ? 0 : tensor.bytes);
  };
  std::ranges::transform(graph_.inputs, inputs_.begin(), bytes_of);
  std::ranges::transform(graph_.outputs, outputs_.begin(), bytes_of);
  if (session_) return session_->Run(inputs_, outputs_);
  return reference_ ? RunReference() : absl::OkStatus();
}

absl::Status Partition::RunReference() {
  std::vector<HostTensor> inputs;
  for (size_t i = 0; i < inputs_.size(); ++i) {
    RUNG_ASSIGN_OR_RETURN(const TensorDef def, litert::DefOf(graph_.tensors[graph_.inputs[i]]));
    RUNG_ASSIGN_OR_RETURN(HostTensor input, HostTensor::FromBytes(def, inputs_[i]));
    inputs.push_back(std::move(input));
  }
  RUNG_ASSIGN_OR_RETURN(const std::vector<HostTensor> results, litert::RunReference(*reference_, inputs));
  for (size_t i = 0; i < outputs_.size(); ++i) {
    if (results[i].bytes().size() != outputs_[i].size())
      return Invalid("output ", i, " has ", outputs_[i].size(), " bytes for ", results[i].def().ToString());
    std::ranges::copy(results[i].bytes(), outputs_[i].begin());
  }
  return absl::OkStatus();
}

}  // namespace rung::delegate
