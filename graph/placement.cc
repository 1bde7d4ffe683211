#include <rung/graph/placement.h>

#include <rung/graph/memory_plan.h>

namespace rung {

absl::StatusOr<Placement> Placement::Allocate(Runtime& runtime, const Graph& graph,
                                              const Schedule& schedule) {
  Placement placement;
  placement.tensors_.resize(graph.nodes.size());
  for (const std::vector<int>* ports : {&graph.inputs, &graph.outputs}) {
    for (const int port : *ports) {
      const Node& node = graph.nodes[schedule.storage[port]];
      std::optional<DeviceTensor>& tensor = placement.tensors_[schedule.storage[port]];
      if (tensor) continue;
      RUNG_ASSIGN_OR_RETURN(tensor,
                            node.constant ? runtime.Upload(*node.constant) : runtime.Allocate(node.def));
      placement.own_bytes_ += node.def.device_bytes();
    }
  }
  RUNG_RETURN_IF_ERROR(placement.AllocateArena(runtime, graph, schedule));
  return placement;
}

absl::Status Placement::AllocateArena(Runtime& runtime, const Graph& graph, const Schedule& schedule) {
  const DeviceInfo& device = runtime.info();
  const int64_t chunk_bytes = RoundDown(device.max_allocation_bytes, device.binding_alignment);
  std::vector<int> nodes;
  std::vector<Lifetime> lifetimes;
  std::vector<int> lifetime_of(graph.nodes.size(), -1);
  for (int index = 0; index < std::ssize(schedule.steps); ++index) {
    for (const std::vector<int>* touched : {&schedule.steps[index].inputs, &schedule.steps[index].outputs}) {
      for (const int alias : *touched) {
        const int node = schedule.storage[alias];
        if (tensors_[node]) continue;
        const TensorDef& def = graph.nodes[node].def;
        if (def.device_bytes() > chunk_bytes) {
          return OverLimit(DescribeLayer(graph.nodes[node].name, graph.nodes[node].kind), ": ",
                           def.ToString(), " is over the device's limit of ", chunk_bytes,
                           " bytes for one buffer");
        }
        if (lifetime_of[node] < 0) {
          lifetime_of[node] = static_cast<int>(lifetimes.size());
          lifetimes.push_back({def.device_bytes(), index, index});
          nodes.push_back(node);
        }
        lifetimes[lifetime_of[node]].last = index;
      }
    }
  }
  const MemoryPlan plan = PlanMemory(lifetimes, device.binding_alignment, chunk_bytes);
  arena_bytes_ = plan.bytes;
  std::vector<DeviceTensor> chunks;
  for (int64_t start = 0; start < plan.bytes; start += chunk_bytes) {
    RUNG_ASSIGN_OR_RETURN(const Shape shape, Shape::Create({std::min(chunk_bytes, plan.bytes - start)}));
    RUNG_ASSIGN_OR_RETURN(DeviceTensor chunk, runtime.Allocate({DataType::kUint8, shape}));
    chunks.push_back(std::move(chunk));
  }
  for (size_t i = 0; i < nodes.size(); ++i) {
    RUNG_ASSIGN_OR_RETURN(tensors_[nodes[i]], chunks[plan.offsets[i] / chunk_bytes].View(
                                                  graph.nodes[nodes[i]].def, plan.offsets[i] % chunk_bytes));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<DeviceTensor>> Placement::TensorsOf(const Graph& graph, const Schedule& schedule,
                                                               const std::vector<int>& nodes) const {
  std::vector<DeviceTensor> tensors;
  for (const int node : nodes) {
    RUNG_ASSIGN_OR_RETURN(DeviceTensor tensor,
                          tensors_[schedule.storage[node]]->View(graph.nodes[node].def, 0));
    tensors.push_back(std::move(tensor));
  }
  return tensors;
}

}  // namespace rung
