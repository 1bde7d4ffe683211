// LiteRT models.

#include <rung/c/handles.h>
#include <rung/litert/reader.h>
#include <rung/litert/session.h>

using namespace rung;
using namespace rung::c;

namespace {

struct ModelRunner : Runner {
  explicit ModelRunner(litert::Session compiled) : session(std::move(compiled)) {}

  absl::Status Run(std::span<const std::span<const std::byte>> inputs,
                   std::span<const std::span<std::byte>> outputs) override {
    return session.Run(inputs, outputs);
  }
  absl::Status Replay() override { return session.executable().Replay(); }
  const std::vector<DeviceTensor>& Tensors(rung_side side) override {
    return side == RUNG_INPUT ? session.executable().inputs() : session.executable().outputs();
  }

  litert::Session session;
};

absl::StatusOr<Port> PortOf(const litert::Tensor& tensor) {
  RUNG_ASSIGN_OR_RETURN(const TensorDef stored, litert::DefOf(tensor));
  Port port = {tensor.name, {.def = ToC(stored.type, tensor.shape.dims())}};
  if (tensor.type == litert::ElementType::kInt64) port.facts.def.type = RUNG_INT64;
  if (tensor.quantization.scales.size() == 1) {
    port.facts.scale = tensor.quantization.scales[0];
    port.facts.zero_point = tensor.quantization.zero_points[0];
  }
  return port;
}

}  // namespace

rung_code rung_compile_model(rung_device* device, const void* data, size_t bytes, uint32_t flags,
                             rung_executable** executable, rung_error* error) {
  return Compile(device, executable, error, [&](Runtime& runtime) -> absl::StatusOr<std::unique_ptr<Runner>> {
    if (flags > RUNG_ALLOW_INEXACT) return Invalid("the flags ", flags, " are unknown");
    RUNG_ASSIGN_OR_RETURN(const auto file, ArrayOf("data", static_cast<const std::byte*>(data), bytes));
    RUNG_ASSIGN_OR_RETURN(const litert::Model model, litert::ReadModel(file));
    const litert::Subgraph& graph = model.subgraphs[0];
    litert::LoweringOptions options = litert::DefaultOptionsFor(graph);
    options.allow_inexact |= flags == RUNG_ALLOW_INEXACT;
    RUNG_ASSIGN_OR_RETURN(litert::Session session, litert::Session::Create(runtime, graph, options));
    auto runner = std::make_unique<ModelRunner>(std::move(session));
    for (const rung_side side : {RUNG_INPUT, RUNG_OUTPUT}) {
      for (const int index : side == RUNG_INPUT ? graph.inputs : graph.outputs) {
        RUNG_ASSIGN_OR_RETURN(runner->ports[side].emplace_back(), PortOf(graph.tensors[index]));
      }
    }
    return runner;
  });
}
