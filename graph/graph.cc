#include <rung/graph/graph.h>

namespace rung {
namespace {

// The layers whose values some shape depends on.
std::vector<bool> FindShapeTensors(const Network& network) {
  std::vector<bool> is_needed(network.size());
  for (int index = network.size() - 1; index >= 0; --index) {
    const Layer& layer = network.layer(index);
    const bool needs_all = is_needed[index] && layer.bind;
    for (size_t i = needs_all ? 0 : layer.inputs.size() - layer.settings; i < layer.inputs.size(); ++i)
      is_needed[layer.inputs[i]->index] = true;
  }
  return is_needed;
}

absl::Status SizeLayer(const Layer& layer, const Graph& graph, Node& node) {
  if (!layer.bind) {
    if (node.constant || layer.inputs.empty()) return absl::OkStatus();
    const std::span<const int64_t> dims = graph.nodes[layer.inputs[0]->index].def.shape.dims();
    if (std::any_of(dims.begin(), dims.end(), [](int64_t dim) { return dim > INT32_MAX; }))
      return OverLimit("a dimension does not fit int32");
    RUNG_ASSIGN_OR_RETURN(node.constant,
                          HostTensor::FromInts({std::ssize(dims)}, {dims.begin(), dims.end()}));
    return absl::OkStatus();
  }
  Shapes shapes;
  std::vector<HostTensor> settings;
  for (size_t i = 0; i < layer.inputs.size(); ++i) {
    const int input = layer.inputs[i]->index;
    if (i + layer.settings >= layer.inputs.size()) {
      settings.push_back(*graph.nodes[input].constant);
    } else {
      node.inputs.push_back(input);
      shapes.emplace_back(graph.nodes[input].def.shape);
    }
  }
  RUNG_ASSIGN_OR_RETURN(node.operation, layer.bind(settings));
  RUNG_ASSIGN_OR_RETURN(const PartialShape shape, node.operation->shape(shapes));
  RUNG_ASSIGN_OR_RETURN(node.def.shape, Shape::Create(shape.dims()));
  return CheckElementCount(node.def);
}

}  // namespace

void Node::MakeConstant(const HostTensor& value) {
  def = value.def();
  constant = value;
  inputs.clear();
  operation.reset();
}

absl::StatusOr<GPUOperation> Graph::Create(const Node& node) const {
  OperationDef definition;
  for (const int input : node.inputs)
    definition.inputs.push_back(nodes[input].constant ? Operand(*nodes[input].constant)
                                                      : Operand(nodes[input].def));
  absl::StatusOr<GPUOperation> operation = node.operation->create(definition);
  if (operation.ok() && operation->outputs != std::vector{node.def})
    operation = Invalid("it gives ", operation->outputs[0].ToString(), " for ", node.def.ToString());
  if (!operation.ok()) return WithContext(DescribeLayer(node.name, node.kind), operation.status());
  return operation;
}

absl::StatusOr<HostTensor> Graph::Evaluate(const Node& node, const Values& values) const {
  std::vector<HostTensor> operands;
  operands.reserve(node.inputs.size());
  for (const int input : node.inputs)
    operands.push_back(nodes[input].constant ? *nodes[input].constant : *values[input]);
  absl::StatusOr<HostTensor> result = node.operation->reference(operands);
  if (!result.ok()) return WithContext(DescribeLayer(node.name, node.kind), result.status());
  return result;
}

absl::StatusOr<Graph> SizeNetwork(const Network& network, const std::vector<Shape>& input_shapes) {
  if (input_shapes.size() != network.inputs().size())
    return Invalid("the network has ", network.inputs().size(), " inputs; got ", input_shapes.size());
  if (network.outputs().empty()) return Invalid("the network has no output");
  Graph graph = {.nodes = std::vector<Node>(network.size())};
  for (size_t i = 0; i < input_shapes.size(); ++i) {
    const auto& [name, tensor] = network.inputs()[i];
    if (!tensor->shape.Merge(input_shapes[i]))
      return Invalid("input '", name, "' has shape ", tensor->shape.ToString(), "; got ",
                     input_shapes[i].ToString());
    RUNG_RETURN_IF_ERROR(
        WithContext(DescribeLayer(name, "Input"), CheckElementCount({tensor->type, input_shapes[i]})));
    graph.nodes[tensor->index].def.shape = input_shapes[i];
    graph.inputs.push_back(tensor->index);
  }
  for (const Network::Port& output : network.outputs()) graph.outputs.push_back(output.tensor->index);

  const std::vector<bool> is_shape_tensor = FindShapeTensors(network);
  for (int index = 0; index < network.size(); ++index) {
    const Layer& layer = network.layer(index);
    Node& node = graph.nodes[index];
    node = {layer.name,         layer.kind,      {layer.output.type, node.def.shape}, {}, {},
            layer.output.value, layer.attributes};
    if (const absl::Status status = SizeLayer(layer, graph, node); !status.ok())
      return WithContext(DescribeLayer(layer.name, layer.kind), status);
    if (!node.constant && is_shape_tensor[index]) {
      RUNG_ASSIGN_OR_RETURN(node.constant, graph.Evaluate(node));
    }
    if (node.constant) node.MakeConstant(*node.constant);
  }
  return graph;
}

absl::StatusOr<std::vector<Shape>> ShapesOfInputs(const Network& network,
                                                  const std::vector<HostTensor>& inputs) {
  std::vector<Shape> shapes;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (i < network.inputs().size() && inputs[i].type() != network.inputs()[i].tensor->type) {
      return Invalid("input '", network.inputs()[i].name, "' is ", NameOf(network.inputs()[i].tensor->type),
                     "; got ", NameOf(inputs[i].type()));
    }
    shapes.push_back(inputs[i].shape());
  }
  return shapes;
}

}  // namespace rung
