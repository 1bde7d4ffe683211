#include <rung/litert/byte_chains.h>

#include <rung/graph/reference.h>
#include <rung/tasks/byte_functions.h>

#include <algorithm>
#include <numeric>
#include <set>

namespace rung::litert {

ByteChains::ByteChains(LoweringState& state) : state_(state), readers_(state.graph.tensors.size()) {
  for (const int output : state.graph.outputs) ++readers_[output];
  for (const Operator& op : state.graph.operators) {
    for (const int input : std::set(op.inputs.begin(), op.inputs.end())) {
      if (input != kOmitted) ++readers_[input];
    }
  }
}

bool ByteChains::IsElementwise(const Operator& op) const {
  const auto has_it = [&](std::span<const Rule> rules) {
    return std::ranges::count(rules, op.code, &Rule::code) > 0;
  };
  if (!has_it(UnaryRules()) && !has_it(BinaryRules())) return false;
  const std::vector<Tensor>& tensors = state_.graph.tensors;
  return std::ranges::all_of(op.inputs, [&](int index) {
    const Tensor& input = tensors[index];
    const bool fits =
        input.constant ? input.shape.elements() == 1 : input.shape == tensors[op.outputs[0]].shape;
    return fits && input.quantization.scales.size() <= 1;
  });
}

std::optional<ByteChains::Chain> ByteChains::ChainTo(int tensor) const {
  // A tensor that others need anyway starts a new chain.
  if (const auto found = chains_.find(tensor); found != chains_.end() && readers_[tensor] == 1)
    return found->second;
  const ElementType type = state_.graph.tensors[tensor].type;
  if (!IsByte(type)) return std::nullopt;
  std::vector<int32_t> all(256);
  std::iota(all.begin(), all.end(), LowestOf(*DataTypeOf(type)));
  return Chain{tensor, *HostTensor::FromInts({256}, all, *DataTypeOf(type))};
}

absl::StatusOr<HostTensor> ByteChains::Evaluate(const Operator& op,
                                                const std::vector<HostTensor>& inputs) const {
  Subgraph alone = {.operators = {op}};
  const auto renumber = [&](int& index, std::vector<int>& ports) {
    Tensor& tensor = alone.tensors.emplace_back(state_.graph.tensors[index]);
    index = static_cast<int>(alone.tensors.size()) - 1;
    tensor.shape = tensor.constant ? Shape() : *Shape::Create({256});
    if (!tensor.constant) ports.push_back(index);
  };
  for (int& input : alone.operators[0].inputs) renumber(input, alone.inputs);
  renumber(alone.operators[0].outputs[0], alone.outputs);
  RUNG_ASSIGN_OR_RETURN(const LoweredModel model, Lower(alone, state_.options));
  RUNG_ASSIGN_OR_RETURN(const std::vector<HostTensor> outputs, RunReference(model.network, inputs));
  return outputs[0];
}

absl::Status ByteChains::Extend(const Operator& op, const std::string& name) {
  // One operator is no chain, which also ends Evaluate's recursion.
  if (state_.graph.operators.size() == 1 || !IsElementwise(op)) return absl::OkStatus();
  std::vector<HostTensor> inputs;
  std::optional<int> source;
  bool is_long = false;
  for (const int input : op.inputs) {
    if (state_.graph.tensors[input].constant) continue;
    const std::optional<Chain> chain = ChainTo(input);
    if (!chain || chain->source != source.value_or(chain->source)) return absl::OkStatus();
    source = chain->source;
    is_long = is_long || chain->source != input;
    inputs.push_back(chain->values);
  }
  const int output = op.outputs[0];
  if (!source) return absl::OkStatus();
  RUNG_ASSIGN_OR_RETURN(const HostTensor values, Evaluate(op, inputs));
  chains_.emplace(output, Chain{*source, values});
  if (!is_long || !IsByte(state_.graph.tensors[output].type)) return absl::OkStatus();

  ByteTable table;
  for (int i = 0; i < 256; ++i) table[i] = values.GetInt(i);
  RUNG_ASSIGN_OR_RETURN(
      const Layer* layer,
      state_.builder.Named(name).Apply("LookUp", LookUp(table, values.type()), {state_.values.at(*source)}));
  state_.values[output] = &layer->output;
  return absl::OkStatus();
}

}  // namespace rung::litert
