#include <rung/litert/lowering.h>

#include <rung/litert/byte_chains.h>
#include <rung/litert/node.h>

#include <algorithm>

namespace rung::litert {
namespace {

const Rule* RuleFor(BuiltinCode code) {
  for (const std::span<const Rule> rules :
       {BatchMatmulRules(), BinaryRules(), ConvolutionRules(), GatherRules(), ImageRules(), MovementRules(),
        ReductionRules(), UnaryRules()}) {
    const auto found = std::ranges::find(rules, code, &Rule::code);
    if (found != rules.end()) return &*found;
  }
  return nullptr;
}

absl::Status CheckOperands(const Subgraph& graph, const Operator& op, const Rule& rule) {
  const int inputs = static_cast<int>(op.inputs.size());
  const int outputs = static_cast<int>(op.outputs.size());
  const int required = rule.required_inputs == Rule::kAny ? std::max(inputs, 1) : rule.required_inputs;
  if (inputs < required || inputs > required + rule.optional_inputs)
    return Invalid("it has ", inputs, " inputs");
  if (outputs != (rule.outputs == Rule::kAny ? std::max(outputs, 1) : rule.outputs))
    return Invalid("it has ", outputs, " outputs");
  for (int i = 0; i < inputs; ++i) {
    if (op.inputs[i] == kOmitted && i < required) return Invalid("input ", i, " is missing");
    if (op.inputs[i] == kOmitted) continue;
    RUNG_RETURN_IF_ERROR(WithContext(absl::StrCat("input ", i), DefOf(graph.tensors[op.inputs[i]]).status()));
  }
  for (int i = 0; i < outputs; ++i) {
    if (op.outputs[i] == kOmitted) return Invalid("output ", i, " is missing");
    const Tensor& output = graph.tensors[op.outputs[i]];
    RUNG_RETURN_IF_ERROR(WithContext(absl::StrCat("output ", i), DefOf(output).status()));
    if (output.shape.elements() == 0) return Invalid("output ", i, " has no elements");
  }
  return absl::OkStatus();
}

absl::Status LowerOperator(LoweringState& state, const Operator& op, std::string name) {
  const Rule* rule = RuleFor(op.code);
  if (rule == nullptr) return absl::UnimplementedError("rung does not have this operator");
  RUNG_RETURN_IF_ERROR(CheckOperands(state.graph, op, *rule));
  return rule->lower(Node(state, op, std::move(name)));
}

std::string NodeName(const Subgraph& graph, size_t index) {
  return absl::StrCat(NameOf(graph.operators[index]), " #", index);
}

// `first`, the failure of operator `from`, and a line for each later operator that would fail too.
absl::Status AllRefusals(const Subgraph& graph, const LoweringOptions& options, size_t from,
                         const absl::Status& first) {
  std::string lines = absl::StrCat(NodeName(graph, from), ": ", first.message());
  for (size_t i = from + 1; i < graph.operators.size(); ++i) {
    const absl::Status verdict = CheckOperator(graph, graph.operators[i], options);
    if (!verdict.ok()) absl::StrAppend(&lines, "\n", NodeName(graph, i), ": ", verdict.message());
  }
  return {first.code(), lines};
}

// Ports need distinct names, which tensors need not have.
std::string PortName(const Tensor& tensor, size_t position) {
  return absl::StrCat(position, ":", tensor.name);
}

}  // namespace

absl::StatusOr<TensorDef> DefOf(const Tensor& tensor) {
  if (!tensor.unsupported.empty()) return Invalid("the tensor ", tensor.unsupported);
  const bool is_int64 = tensor.type == ElementType::kInt64;
  const std::optional<DataType> type = is_int64 ? DataType::kInt32 : DataTypeOf(tensor.type);
  if (!type) return Invalid("the type ", NameOf(tensor.type), " is not supported");
  std::vector<int64_t> dims = DimsOf(tensor.shape);
  if (is_int64) dims.push_back(2);
  RUNG_ASSIGN_OR_RETURN(const Shape shape, Shape::Create(dims));
  const TensorDef def = {*type, shape};
  RUNG_RETURN_IF_ERROR(CheckElementCount(def));
  if (tensor.constant && std::ssize(*tensor.constant) != def.bytes())
    return Invalid("a constant ", def.ToString(), " has ", tensor.constant->size(), " bytes");
  return def;
}

LoweringOptions DefaultOptionsFor(const Subgraph& model) {
  // Rows of a constant table are weights still, as in a text model's embedding.
  std::vector<bool> is_looked_up(model.tensors.size());
  for (const Operator& op : model.operators) {
    if (op.code != BuiltinCode::kGather || op.inputs.empty() || op.outputs.empty()) continue;
    if (op.inputs[0] != kOmitted && op.outputs[0] != kOmitted && model.tensors[op.inputs[0]].constant)
      is_looked_up[op.outputs[0]] = true;
  }
  for (size_t i = 0; i < model.tensors.size(); ++i) {
    const Tensor& tensor = model.tensors[i];
    const std::vector<float>& scales = tensor.quantization.scales;
    const bool is_float = tensor.type == ElementType::kFloat32 || tensor.type == ElementType::kFloat16;
    if (!tensor.constant && !is_looked_up[i] && !is_float && !scales.empty() && scales[0] != 0)
      return {.allow_inexact = false};
  }
  return {.allow_inexact = true};
}

absl::Status CheckOperator(const Subgraph& graph, const Operator& op, const LoweringOptions& options) {
  LoweringState state = {.graph = graph, .options = options, .is_trial = true};
  return LowerOperator(state, op, NameOf(op));
}

absl::StatusOr<LoweredModel> Lower(const Subgraph& graph, const LoweringOptions& options) {
  LoweringState state = {.graph = graph, .options = options};
  const NetworkBuilder& builder = state.builder;
  for (size_t i = 0; i < graph.inputs.size(); ++i) {
    const Tensor& tensor = graph.tensors[graph.inputs[i]];
    const absl::StatusOr<TensorDef> def = DefOf(tensor);
    RUNG_RETURN_IF_ERROR(WithContext(absl::StrCat("input ", i), def.status()));
    RUNG_ASSIGN_OR_RETURN(const Layer* input,
                          builder.Input(PortName(tensor, i), def->type, DimsOf(def->shape)));
    state.values[graph.inputs[i]] = &input->output;
  }
  ByteChains chains(state);
  for (size_t i = 0; i < graph.operators.size(); ++i) {
    const absl::Status status = LowerOperator(state, graph.operators[i], NodeName(graph, i));
    if (!status.ok()) return AllRefusals(graph, options, i, status);
    RUNG_RETURN_IF_ERROR(chains.Extend(graph.operators[i], NodeName(graph, i)));
  }
  for (size_t i = 0; i < graph.outputs.size(); ++i) {
    RUNG_ASSIGN_OR_RETURN(const rung::Tensor* value, ValueOf(state, graph.outputs[i]));
    RUNG_RETURN_IF_ERROR(builder.Output(PortName(graph.tensors[graph.outputs[i]], i), value));
  }
  LoweredModel model;
  for (const auto& [check, indices] : state.index_checks) {
    RUNG_RETURN_IF_ERROR(builder.Output(absl::StrCat("indices of ", check.node), indices));
    model.index_checks.push_back(check);
  }
  model.network = *builder.Network();
  return model;
}

}  // namespace rung::litert
