#include <rung/graph/reference.h>

#include <rung/graph/passes.h>
#include <rung/graph/schedule.h>

namespace rung {
namespace {

// Sizes the network for the inputs, which become the first values.
absl::StatusOr<Graph> Prepare(const Network& network, const std::vector<HostTensor>& inputs, Values& values) {
  RUNG_ASSIGN_OR_RETURN(const std::vector<Shape> shapes, ShapesOfInputs(network, inputs));
  RUNG_ASSIGN_OR_RETURN(Graph graph, SizeNetwork(network, shapes));
  RUNG_RETURN_IF_ERROR(Simplify(graph));
  for (const Node& node : graph.nodes) values.push_back(node.constant);
  for (size_t i = 0; i < inputs.size(); ++i) values[graph.inputs[i]] = inputs[i];
  return graph;
}

absl::StatusOr<std::vector<HostTensor>> RunStep(Runtime& runtime, const Step& step, const Values& values) {
  std::vector<HostTensor> inputs;
  inputs.reserve(step.inputs.size());
  for (const int input : step.inputs) inputs.push_back(*values[input]);
  RUNG_ASSIGN_OR_RETURN(const Runtime::Tensors tensors, runtime.MakeResident(step.operation, inputs));
  RUNG_ASSIGN_OR_RETURN(const std::unique_ptr<Recording> recording,
                        runtime.Record(step.operation, tensors.inputs, tensors.outputs));
  RUNG_RETURN_IF_ERROR(recording->Run());
  std::vector<HostTensor> outputs;
  for (const DeviceTensor& output : tensors.outputs) {
    RUNG_ASSIGN_OR_RETURN(HostTensor result, runtime.Download(output));
    outputs.push_back(std::move(result));
  }
  return outputs;
}

}  // namespace

absl::StatusOr<std::vector<HostTensor>> RunReference(const Network& network,
                                                     const std::vector<HostTensor>& inputs) {
  Values values;
  RUNG_ASSIGN_OR_RETURN(const Graph graph, Prepare(network, inputs, values));
  std::vector<int> uses(values.size());
  for (const int output : graph.outputs) ++uses[output];
  for (const Node& node : graph.nodes) {
    for (const int input : node.inputs) ++uses[input];
  }
  for (size_t index = 0; index < values.size(); ++index) {
    const Node& node = graph.nodes[index];
    if (!node.operation) continue;
    RUNG_ASSIGN_OR_RETURN(values[index], graph.Evaluate(node, values));
    for (const int input : node.inputs) {
      if (--uses[input] == 0) values[input].reset();
    }
  }
  // An output may be an input or a constant, whose elements are not the caller's to change.
  std::vector<HostTensor> outputs;
  for (const int output : graph.outputs) {
    RUNG_ASSIGN_OR_RETURN(HostTensor copy, values[output]->Clone());
    outputs.push_back(std::move(copy));
  }
  return outputs;
}

absl::StatusOr<std::vector<LayerComparison>> CheckLayers(Runtime& runtime, const Network& network,
                                                         const std::vector<HostTensor>& inputs) {
  Values values;
  RUNG_ASSIGN_OR_RETURN(const Graph graph, Prepare(network, inputs, values));
  for (size_t index = 0; index < values.size(); ++index) {
    if (values[index] || graph.nodes[index].def.shape.elements() > 0) continue;
    RUNG_ASSIGN_OR_RETURN(values[index], HostTensor::Zeros(graph.nodes[index].def));
  }
  std::vector<LayerComparison> results;
  RUNG_ASSIGN_OR_RETURN(const Schedule unfused, MakeSchedule(graph, runtime.info(), false));
  for (const Step& step : unfused.steps) {
    const Node& node = graph.nodes[step.layers[0]];
    Sample sample = {*node.operation};
    for (const int input : node.inputs) sample.inputs.push_back(*values[input]);
    RUNG_ASSIGN_OR_RETURN(const std::vector<HostTensor> outputs, RunStep(runtime, step, values));
    RUNG_ASSIGN_OR_RETURN(const Comparison comparison, CompareWithReference(sample, outputs[0]));
    values[step.layers[0]] = outputs[0];
    results.push_back({node.name, node.kind, comparison});
  }
  RUNG_ASSIGN_OR_RETURN(const Schedule fused, MakeSchedule(graph, runtime.info(), true));
  for (const Step& step : fused.steps) {
    if (step.layers.size() == 1) continue;
    RUNG_ASSIGN_OR_RETURN(const std::vector<HostTensor> outputs, RunStep(runtime, step, values));
    results.push_back({Join(graph, step, &Node::name), Join(graph, step, &Node::kind)});
    for (size_t i = 0; i < outputs.size(); ++i)
      results.back().comparison.Add(Compare(*values[step.outputs[i]], outputs[i]));
  }
  return results;
}

}  // namespace rung
