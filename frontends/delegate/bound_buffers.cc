#include <rung/delegate/bound_buffers.h>

namespace rung::delegate {

BoundBuffers::BoundBuffers(const litert::Subgraph& graph, const std::vector<std::string>& reasons) {
  for (size_t i = 0; i < reasons.size(); ++i) {
    if (reasons[i].empty()) continue;
    used_by_cpu_.insert(graph.operators[i].inputs.begin(), graph.operators[i].inputs.end());
    used_by_cpu_.insert(graph.operators[i].outputs.begin(), graph.operators[i].outputs.end());
  }
}

absl::Status BoundBuffers::Set(int tensor, std::optional<DeviceTensor> buffer) {
  if (used_by_cpu_.contains(tensor)) return Invalid("a node that is left to the CPU uses it");
  if (!offered_.contains(tensor)) return Invalid("it is no input or output of the delegate's nodes");
  buffers_.erase(tensor);
  if (buffer) buffers_.emplace(tensor, *std::move(buffer));
  ++version_;
  return absl::OkStatus();
}

const DeviceTensor* BoundBuffers::Find(int tensor) const {
  const auto found = buffers_.find(tensor);
  return found == buffers_.end() ? nullptr : &found->second;
}

}  // namespace rung::delegate
