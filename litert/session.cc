#include <rung/litert/session.h>

#include <rung/graph/reference.h>

#include <algorithm>

namespace rung::litert {

absl::StatusOr<Session> Session::Create(Runtime& runtime, const Subgraph& graph,
                                        const LoweringOptions& lowering, const CompileOptions& compile) {
  RUNG_ASSIGN_OR_RETURN(LoweredModel model, Lower(graph, lowering));
  return Create(runtime, std::move(model), compile);
}

absl::StatusOr<Session> Session::Create(Runtime& runtime, LoweredModel model, const CompileOptions& compile) {
  RUNG_ASSIGN_OR_RETURN(Executable executable, Executable::Compile(runtime, model.network, compile));
  return Session(std::move(model), std::move(executable));
}

Session::Session(LoweredModel model, Executable executable)
    : model_(std::move(model)), executable_(std::move(executable)) {
  const std::vector<DeviceTensor>& outputs = executable_.outputs();
  destinations_.resize(outputs.size());
  for (size_t i = outputs.size() - model_.index_checks.size(); i < outputs.size(); ++i)
    destinations_[i] = indices_.emplace_back(outputs[i].def().bytes());
}

absl::Status Session::Run(std::span<const std::span<const std::byte>> inputs,
                          std::span<const std::span<std::byte>> outputs) {
  const size_t expected = destinations_.size() - indices_.size();
  if (outputs.size() != expected)
    return Invalid("the model has ", expected, " outputs, not ", outputs.size());
  std::ranges::copy(outputs, destinations_.begin());
  RUNG_RETURN_IF_ERROR(executable_.Run(inputs, destinations_));
  for (size_t i = 0; i < indices_.size(); ++i)
    RUNG_RETURN_IF_ERROR(model_.index_checks[i].Apply(indices_[i]));
  return absl::OkStatus();
}

absl::StatusOr<std::vector<HostTensor>> RunReference(const LoweredModel& model,
                                                     const std::vector<HostTensor>& inputs) {
  RUNG_ASSIGN_OR_RETURN(std::vector<HostTensor> outputs, rung::RunReference(model.network, inputs));
  const auto first = outputs.end() - std::ssize(model.index_checks);
  for (int i = 0; i < std::ssize(model.index_checks); ++i)
    RUNG_RETURN_IF_ERROR(model.index_checks[i].Apply(first[i].bytes()));
  outputs.erase(first, outputs.end());
  return outputs;
}

}  // namespace rung::litert
