#include <rung/graph/passes.h>

namespace rung {
namespace {

// Results as small as this are folded whatever they are made from.
constexpr int64_t kAlwaysFolded = 16;
constexpr size_t kWidestConcat = 8;

// Adds the concatenation of some of `whole`'s parts, and returns its position.
absl::StatusOr<int> AddPartialConcat(const Node& whole, std::vector<int> parts, Graph& graph) {
  if (parts.size() == 1) return parts[0];
  Shapes shapes;
  for (const int part : parts) shapes.emplace_back(graph.nodes[part].def.shape);
  RUNG_ASSIGN_OR_RETURN(const PartialShape dims, whole.operation->shape(shapes));
  RUNG_ASSIGN_OR_RETURN(const Shape shape, Shape::Create(dims.dims()));
  return graph.Add({whole.name, whole.kind, {whole.def.type, shape}, std::move(parts), whole.operation});
}

}  // namespace

absl::Status Rebuild(Graph& graph, const std::function<absl::StatusOr<bool>(int, Node&, Graph&)>& rewrite) {
  Graph result = {.inputs = graph.inputs, .outputs = graph.outputs};
  result.nodes.reserve(graph.nodes.size());
  std::vector<int> new_index(graph.nodes.size());
  for (int index = 0; index < std::ssize(graph.nodes); ++index) {
    Node& node = graph.nodes[index];
    for (int& input : node.inputs) input = new_index[input];
    RUNG_ASSIGN_OR_RETURN(const bool stays, rewrite(index, node, result));
    if (stays) new_index[index] = result.Add(std::move(node));
  }
  for (int& input : result.inputs) input = new_index[input];
  for (int& output : result.outputs) output = new_index[output];
  graph = std::move(result);
  return absl::OkStatus();
}

absl::Status FoldConstants(Graph& graph) {
  for (Node& node : graph.nodes) {
    // An inexact operation stays on the device, so that it gives the same bits wherever its inputs come from.
    bool is_foldable = node.operation && !(node.operation->error_bound && IsFloat(node.def.type));
    int64_t given = 0;
    for (const int input : node.inputs) {
      is_foldable = is_foldable && graph.nodes[input].constant;
      given += graph.nodes[input].def.shape.elements();
    }
    if (!is_foldable || node.def.shape.elements() > std::max(given, kAlwaysFolded)) continue;
    RUNG_ASSIGN_OR_RETURN(const HostTensor value, graph.Evaluate(node));
    node.MakeConstant(value);
  }
  return absl::OkStatus();
}

void RemoveDeadLayers(Graph& graph) {
  std::vector<bool> is_live(graph.nodes.size());
  for (const int input : graph.inputs) is_live[input] = true;
  for (const int output : graph.outputs) is_live[output] = true;
  for (size_t index = graph.nodes.size(); index-- > 0;) {
    if (!is_live[index]) continue;
    for (const int input : graph.nodes[index].inputs) is_live[input] = true;
  }
  Rebuild(graph, [&](int index, Node&, Graph&) -> bool { return is_live[index]; }).IgnoreError();
}

absl::Status Simplify(Graph& graph) {
  RemoveDeadLayers(graph);
  RUNG_RETURN_IF_ERROR(FoldConstants(graph));
  RemoveDeadLayers(graph);
  return SplitWideConcats(graph);
}

absl::Status SplitWideConcats(Graph& graph) {
  return Rebuild(graph, [](int, Node& node, Graph& result) -> absl::StatusOr<bool> {
    while (node.kind == "Concat" && node.inputs.size() > kWidestConcat) {
      const std::vector<int> parts = std::exchange(node.inputs, {});
      for (size_t first = 0; first < parts.size(); first += kWidestConcat) {
        const size_t end = std::min(first + kWidestConcat, parts.size());
        RUNG_ASSIGN_OR_RETURN(const int joined,
                              AddPartialConcat(node, {parts.begin() + first, parts.begin() + end}, result));
        node.inputs.push_back(joined);
      }
    }
    return true;
  });
}

}  // namespace rung
