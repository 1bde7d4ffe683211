// What operations, networks and models do alike once they are compiled.

#include <rung/c/handles.h>

using namespace rung;
using namespace rung::c;

struct rung_executable {
  std::shared_ptr<SharedRuntime> shared;
  std::unique_ptr<Runner> runner;
  // Kept between runs for their capacity.
  std::vector<std::span<const std::byte>> inputs;
  std::vector<std::span<std::byte>> outputs;
};

namespace {

absl::Status CheckPort(const rung_executable* executable, rung_side side, size_t index) {
  RUNG_REFUSE_NULL(executable);
  if (side != RUNG_INPUT && side != RUNG_OUTPUT) return Invalid("there is no side ", side);
  const size_t count = rung_executable_port_count(executable, side);
  if (index < count) return absl::OkStatus();
  return Invalid("there is no ", side == RUNG_INPUT ? "input " : "output ", index, "; there are ", count);
}

template <typename Array, typename Byte>
absl::Status Collect(const char* name, const Array* arrays, size_t count,
                     std::vector<std::span<Byte>>& spans) {
  RUNG_ASSIGN_OR_RETURN(const auto given, ArrayOf(name, arrays, count));
  spans.clear();
  for (const Array& array : given) {
    RUNG_ASSIGN_OR_RETURN(spans.emplace_back(), ArrayOf("data", static_cast<Byte*>(array.data), array.bytes));
  }
  return absl::OkStatus();
}

}  // namespace

rung_code rung::c::Compile(
    rung_device* device, rung_executable** executable, rung_error* error,
    absl::FunctionRef<absl::StatusOr<std::unique_ptr<Runner>>(Runtime&)> make) noexcept {
  return Make(executable, error, [&]() -> absl::StatusOr<std::unique_ptr<rung_executable>> {
    RUNG_REFUSE_NULL(device);
    const std::lock_guard lock(device->shared->mutex);
    RUNG_ASSIGN_OR_RETURN(std::unique_ptr<Runner> runner, make(*device->shared->runtime));
    return std::make_unique<rung_executable>(rung_executable{device->shared, std::move(runner)});
  });
}

size_t rung_executable_port_count(const rung_executable* executable, rung_side side) {
  if (executable == nullptr || (side != RUNG_INPUT && side != RUNG_OUTPUT)) return 0;
  return executable->runner->ports[side].size();
}

rung_code rung_executable_port(const rung_executable* executable, rung_side side, size_t index,
                               rung_port* port, rung_error* error) {
  return Guard(error, [&]() -> absl::Status {
    RUNG_RETURN_IF_ERROR(CheckPort(executable, side, index));
    RUNG_REFUSE_NULL(port);
    const std::lock_guard lock(executable->shared->mutex);
    const Port& found = executable->runner->ports[side][index];
    *port = found.facts;
    port->name = found.name.c_str();
    return absl::OkStatus();
  });
}

rung_code rung_executable_run(rung_executable* executable, const rung_input* inputs, size_t input_count,
                              const rung_output* outputs, size_t output_count, rung_error* error) {
  return Guard(error, [&]() -> absl::Status {
    RUNG_REFUSE_NULL(executable);
    const std::lock_guard lock(executable->shared->mutex);
    RUNG_RETURN_IF_ERROR(Collect("inputs", inputs, input_count, executable->inputs));
    RUNG_RETURN_IF_ERROR(Collect("outputs", outputs, output_count, executable->outputs));
    return executable->runner->Run(executable->inputs, executable->outputs);
  });
}

rung_code rung_executable_tensor(rung_executable* executable, rung_side side, size_t index,
                                 rung_tensor** tensor, rung_error* error) {
  return Make(tensor, error, [&]() -> absl::StatusOr<std::unique_ptr<rung_tensor>> {
    RUNG_RETURN_IF_ERROR(CheckPort(executable, side, index));
    const std::lock_guard lock(executable->shared->mutex);
    const std::vector<DeviceTensor>& tensors = executable->runner->Tensors(side);
    if (tensors.empty()) return Invalid("an input has unknown dimensions; call rung_executable_resize first");
    return std::make_unique<rung_tensor>(rung_tensor{executable->shared, tensors[index]});
  });
}

rung_code rung_executable_replay(rung_executable* executable, rung_error* error) {
  return Guard(error, [&]() -> absl::Status {
    RUNG_REFUSE_NULL(executable);
    const std::lock_guard lock(executable->shared->mutex);
    return executable->runner->Replay();
  });
}

rung_code rung_executable_resize(rung_executable* executable, const rung_def* inputs, size_t input_count,
                                 rung_error* error) {
  return Guard(error, [&]() -> absl::Status {
    RUNG_REFUSE_NULL(executable);
    RUNG_ASSIGN_OR_RETURN(const auto given, ArrayOf("inputs", inputs, input_count));
    std::vector<TensorDef> defs;
    for (const rung_def& def : given) {
      RUNG_ASSIGN_OR_RETURN(defs.emplace_back(), DefOf(&def));
    }
    const std::lock_guard lock(executable->shared->mutex);
    return executable->runner->Resize(defs);
  });
}

void rung_executable_free(rung_executable* executable) { FreeInTurn(executable); }
