#include <rung/graph/schedule.h>

#include <rung/graph/fusion.h>

#include <map>

namespace rung {
namespace {

// Whether the node can be its input's memory under another shape.
bool IsAlias(const Graph& graph, const Node& node, const Formula& formula, const DeviceInfo& device) {
  if (!formula.is_view || formula.access != std::vector{Access::kInPlace}) return false;
  const Node& input = graph.nodes[node.inputs[0]];
  if (input.constant) return false;
  const int64_t elements = node.def.shape.elements();
  if (elements == input.def.shape.elements()) return true;
  // A fused kernel binds all that a prefix is cut from. Half a byte of padding would hold the next element.
  return input.def.device_bytes() <= device.max_binding_bytes && elements * BitsOf(node.def.type) % 8 == 0;
}

absl::StatusOr<std::vector<Candidate>> FindCandidates(const Graph& graph, const DeviceInfo& device,
                                                      bool fuse) {
  std::vector<Candidate> candidates(graph.nodes.size());
  for (int index = 0; index < std::ssize(candidates); ++index) {
    const Node& node = graph.nodes[index];
    Candidate& candidate = candidates[index];
    candidate.storage = index;
    if (!node.operation) continue;
    RUNG_ASSIGN_OR_RETURN(candidate.operation, graph.Create(node));
    if (!fuse || node.def.shape.elements() == 0) candidate.operation->fusion = nullptr;
    const std::shared_ptr<const Fusion>& fusion = candidate.operation->fusion;
    if (fusion == nullptr || !fusion->formula) continue;
    if (IsAlias(graph, node, candidate.formula.emplace(fusion->formula()), device))
      candidate = {.storage = candidates[node.inputs[0]].storage};
  }
  return candidates;
}

void AddInput(const Graph& graph, int node, Step& step) {
  if (!graph.nodes[node].constant) step.inputs.push_back(node);
}

// The group's formulas. The tensors that they load are added to the step's inputs.
Expression ExpressionOf(const Graph& graph, std::vector<Candidate>& candidates, const Group& group,
                        Step& step) {
  Expression expression;
  std::map<int, int> value_of;
  if (group.product) {
    value_of[*group.product] = 0;
    expression.inputs.emplace_back(graph.nodes[*group.product].def);
  }
  std::vector<int> formulas = group.members;
  std::erase(formulas, group.product.value_or(-1));
  for (const int member : formulas) {
    const std::vector<int>& inputs = graph.nodes[member].inputs;
    for (size_t i = 0; i < inputs.size(); ++i) {
      const int operand = candidates[inputs[i]].storage;
      const Node& node = graph.nodes[operand];
      // A formula may ask for the type of a constant that it reads as a table of its own.
      const bool is_input = node.constant || (candidates[member].formula->access[i] != Access::kNever &&
                                              !std::binary_search(formulas.begin(), formulas.end(), operand));
      if (!is_input || !value_of.emplace(operand, expression.inputs.size()).second) continue;
      expression.inputs.push_back(node.constant ? Operand(*node.constant) : Operand(node.def));
      AddInput(graph, operand, step);
    }
  }
  for (const int member : formulas) {
    value_of[member] = static_cast<int>(expression.inputs.size() + expression.nodes.size());
    // What a formula never reads may stand as any value.
    std::vector<int> operands;
    for (const int input : graph.nodes[member].inputs)
      operands.push_back(value_of[candidates[input].storage]);
    expression.nodes.push_back(
        {*std::move(candidates[member].formula), std::move(operands), graph.nodes[member].def});
  }
  for (const int output : group.outputs) expression.outputs.push_back(value_of[output]);
  return expression;
}

Step StepOf(const Graph& graph, std::vector<Candidate>& candidates, const Group& group) {
  Step step = {.layers = group.members, .outputs = group.outputs};
  if (group.members.size() == 1 || group.product) {
    const int own = group.product.value_or(group.members[0]);
    for (const int input : graph.nodes[own].inputs) AddInput(graph, input, step);
    step.operation = *std::move(candidates[own].operation);
    if (group.members.size() == 1) return step;
  }
  Expression expression = ExpressionOf(graph, candidates, group, step);
  step.operation =
      group.product ? step.operation.fusion->with_epilogue(expression) : Fused(std::move(expression));
  return step;
}

}  // namespace

absl::StatusOr<Schedule> MakeSchedule(const Graph& graph, const DeviceInfo& device, bool fuse) {
  RUNG_ASSIGN_OR_RETURN(std::vector<Candidate> candidates, FindCandidates(graph, device, fuse));
  Schedule schedule;
  for (const Candidate& candidate : candidates) schedule.storage.push_back(candidate.storage);
  for (const Group& group : FormGroups(graph, candidates, device)) {
    // Such as an empty part of a concatenation.
    if (graph.nodes[group.members.back()].def.shape.elements() > 0)
      schedule.steps.push_back(StepOf(graph, candidates, group));
  }
  return schedule;
}

std::string Join(const Graph& graph, const Step& step, std::string Node::*field) {
  std::string text;
  const std::string* previous = nullptr;
  for (const int layer : step.layers) {
    const std::string& next = graph.nodes[layer].*field;
    // The layers of one call share a name.
    if (previous == nullptr || next != *previous || field != &Node::name)
      absl::StrAppend(&text, previous ? " + " : "", next);
    previous = &next;
  }
  return text;
}

}  // namespace rung
