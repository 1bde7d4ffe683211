// Building and compiling networks.

#include <rung/c/handles.h>
#include <rung/c/layers.h>
#include <rung/graph/executable.h>

using namespace rung;
using namespace rung::c;

struct rung_network {
  NetworkBuilder builder;
};

namespace {

struct NetworkRunner : Runner {
  NetworkRunner(const Network& network, Executable compiled) : executable(std::move(compiled)) {
    for (const rung_side side : {RUNG_INPUT, RUNG_OUTPUT}) {
      for (const Network::Port& port : side == RUNG_INPUT ? network.inputs() : network.outputs())
        ports[side].push_back({port.name, {.def = ToC(port.tensor->type, port.tensor->shape.dims())}});
    }
    NoteSizes();
  }

  absl::Status Run(std::span<const std::span<const std::byte>> inputs,
                   std::span<const std::span<std::byte>> outputs) override {
    return executable.Run(inputs, outputs);
  }
  absl::Status Replay() override { return executable.Replay(); }
  const std::vector<DeviceTensor>& Tensors(rung_side side) final {
    return side == RUNG_INPUT ? executable.inputs() : executable.outputs();
  }

  absl::Status Resize(const std::vector<TensorDef>& defs) override {
    RUNG_RETURN_IF_ERROR(CheckInputCount(defs.size(), ports[RUNG_INPUT].size()));
    std::vector<Shape> shapes;
    for (const TensorDef& def : defs) {
      const Port& port = ports[RUNG_INPUT][shapes.size()];
      if (ToC(def).type != port.facts.def.type)
        return Invalid("the input '", port.name, "' cannot become ", NameOf(def.type));
      shapes.push_back(def.shape);
    }
    RUNG_RETURN_IF_ERROR(executable.Resize(shapes));
    NoteSizes();
    return absl::OkStatus();
  }

  void NoteSizes() {
    for (const rung_side side : {RUNG_INPUT, RUNG_OUTPUT}) {
      for (size_t i = 0; i < Tensors(side).size(); ++i)
        ports[side][i].facts.def = ToC(Tensors(side)[i].def());
    }
  }

  Executable executable;
};

absl::StatusOr<const Tensor*> TensorAt(const rung_network* network, rung_value value) {
  RUNG_REFUSE_NULL(network);
  const Network& layers = *network->builder.Network();
  if (value < 0 || value >= layers.size()) return Invalid("the network has no value ", value);
  return &layers.layer(value).output;
}

rung_code Add(rung_network* network, rung_value* value, rung_error* error,
              absl::FunctionRef<LayerOr(const NetworkBuilder&)> add) {
  return Guard(error, [&]() -> absl::Status {
    RUNG_REFUSE_NULL(value);
    // `value` may be one of the inputs, so it is written last.
    const LayerOr layer = network == nullptr ? Invalid("network is NULL") : add(network->builder);
    *value = layer.ok() ? (*layer)->output.index : -1;
    return layer.status();
  });
}

}  // namespace

rung_code rung_network_create(rung_network** network, rung_error* error) {
  return Make(network, error, []() -> absl::StatusOr<std::unique_ptr<rung_network>> {
    return std::make_unique<rung_network>();
  });
}

rung_code rung_network_input(rung_network* network, const char* name, const rung_def* def, rung_value* value,
                             rung_error* error) {
  return Add(network, value, error, [&](const NetworkBuilder& builder) -> LayerOr {
    RUNG_REFUSE_NULL(name);
    RUNG_ASSIGN_OR_RETURN(const PartialDef partial, PartialDefOf(def));
    return builder.Input(name, partial.type, partial.dims);
  });
}

rung_code rung_network_constant(rung_network* network, const rung_def* def, const void* data, size_t bytes,
                                rung_value* value, rung_error* error) {
  return Add(network, value, error, [&](const NetworkBuilder& builder) -> LayerOr {
    RUNG_ASSIGN_OR_RETURN(const TensorDef checked, DefOf(def));
    RUNG_ASSIGN_OR_RETURN(const auto array, ArrayOf("data", static_cast<const std::byte*>(data), bytes));
    RUNG_ASSIGN_OR_RETURN(const HostTensor weights, HostTensor::FromBytes(checked, array));
    return builder.Constant(weights);
  });
}

rung_code rung_network_layer(rung_network* network, const char* kind, const rung_value* inputs,
                             size_t input_count, const rung_attribute* attributes, size_t attribute_count,
                             rung_value* value, rung_error* error) {
  return Add(network, value, error, [&](const NetworkBuilder& builder) -> LayerOr {
    RUNG_REFUSE_NULL(kind);
    RUNG_ASSIGN_OR_RETURN(const auto given, ArrayOf("inputs", inputs, input_count));
    std::vector<const Tensor*> tensors;
    for (const rung_value input : given) {
      RUNG_ASSIGN_OR_RETURN(tensors.emplace_back(), TensorAt(network, input));
    }
    RUNG_ASSIGN_OR_RETURN(const Attributes named, AttributesOf(attributes, attribute_count));
    return AddLayer(builder, kind, tensors, named);
  });
}

rung_code rung_network_output(rung_network* network, const char* name, rung_value value, rung_error* error) {
  return Guard(error, [&]() -> absl::Status {
    RUNG_REFUSE_NULL(name);
    RUNG_ASSIGN_OR_RETURN(const Tensor* tensor, TensorAt(network, value));
    return network->builder.Output(name, tensor);
  });
}

rung_code rung_network_value_def(const rung_network* network, rung_value value, rung_def* def,
                                 rung_error* error) {
  return Guard(error, [&]() -> absl::Status {
    RUNG_REFUSE_NULL(def);
    RUNG_ASSIGN_OR_RETURN(const Tensor* tensor, TensorAt(network, value));
    *def = ToC(tensor->type, tensor->shape.dims());
    return absl::OkStatus();
  });
}

void rung_network_free(rung_network* network) { delete network; }

rung_code rung_compile_network(rung_device* device, const rung_network* network, rung_executable** executable,
                               rung_error* error) {
  return Compile(device, executable, error, [&](Runtime& runtime) -> absl::StatusOr<std::unique_ptr<Runner>> {
    RUNG_REFUSE_NULL(network);
    const Network& layers = *network->builder.Network();
    RUNG_ASSIGN_OR_RETURN(Executable compiled, Executable::Compile(runtime, layers));
    return std::make_unique<NetworkRunner>(layers, std::move(compiled));
  });
}
