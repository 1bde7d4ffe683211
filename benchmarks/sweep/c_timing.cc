#include "c_timing.h"

#include <rung/gpu/timing.h>

#include <algorithm>

namespace rung::sweep {
namespace {

template <typename Function, typename... Arguments>
absl::Status Call(Function function, Arguments... arguments) {
  rung_error error;
  return function(arguments..., &error) == RUNG_OK ? absl::OkStatus() : absl::UnknownError(error.message);
}

// The two interfaces number the types alike.
rung_def DefOf(const HostTensor& tensor) {
  rung_def def = {static_cast<rung_type>(tensor.type()), tensor.shape().rank()};
  std::ranges::copy(tensor.shape().dims(), def.dims);
  return def;
}

std::vector<rung_attribute> AttributesOf(const LayerCall& call) {
  std::vector<rung_attribute> attributes;
  for (const auto& [name, value] : call.attributes) attributes.push_back({name.c_str(), value.c_str()});
  return attributes;
}

absl::StatusOr<double> TimeAndFree(rung_executable* executable, const std::vector<HostTensor>& tensors,
                                   double seconds) {
  const std::shared_ptr<rung_executable> owner(executable, rung_executable_free);
  std::vector<rung_input> inputs;
  inputs.reserve(tensors.size());
  for (const HostTensor& tensor : tensors) inputs.push_back({tensor.bytes().data(), tensor.bytes().size()});
  std::vector<std::vector<std::byte>> arrays(rung_executable_port_count(executable, RUNG_OUTPUT));
  std::vector<rung_output> outputs;
  for (std::vector<std::byte>& array : arrays) {
    rung_port port;
    RUNG_RETURN_IF_ERROR(Call(rung_executable_port, executable, RUNG_OUTPUT, outputs.size(), &port));
    array.resize(rung_def_bytes(&port.def));
    outputs.push_back({array.data(), array.size()});
  }
  HostRecording run([&] {
    return Call(rung_executable_run, executable, inputs.data(), inputs.size(), outputs.data(),
                outputs.size());
  });
  RUNG_ASSIGN_OR_RETURN(const std::vector<double> times, MedianTimes({&run}, seconds));
  return times[0];
}

absl::Status AddLayer(rung_network* network, const LayerCall& layer, int& input_count, rung_value& last) {
  std::vector<rung_value> values;
  for (const LayerCall::Operand& operand : layer.operands) {
    rung_value& value = values.emplace_back(last);
    if (!operand.value) continue;
    const rung_def def = DefOf(*operand.value);
    const std::span<const std::byte> bytes = operand.value->bytes();
    RUNG_RETURN_IF_ERROR(
        operand.is_constant
            ? Call(rung_network_constant, network, &def, bytes.data(), bytes.size(), &value)
            : Call(rung_network_input, network, absl::StrCat(input_count++).c_str(), &def, &value));
  }
  const std::vector<rung_attribute> attributes = AttributesOf(layer);
  return Call(rung_network_layer, network, layer.kind.c_str(), values.data(), values.size(),
              attributes.data(), attributes.size(), &last);
}

}  // namespace

absl::StatusOr<CDevice> OpenCDevice(const rung_device_options& options) {
  rung_device* device = nullptr;
  RUNG_RETURN_IF_ERROR(Call(rung_device_open, &options, &device));
  return CDevice(device, rung_device_free);
}

absl::StatusOr<double> TimeOperationInC(const CDevice& device, const LayerCall& call, double seconds) {
  std::vector<rung_operand> operands;
  operands.reserve(call.operands.size());
  for (const LayerCall::Operand& operand : call.operands)
    operands.push_back(
        {DefOf(*operand.value), operand.is_constant ? operand.value->bytes().data() : nullptr});
  const std::vector<rung_attribute> attributes = AttributesOf(call);
  rung_executable* executable = nullptr;
  RUNG_RETURN_IF_ERROR(Call(rung_compile_operation, device.get(), call.kind.c_str(), operands.data(),
                            operands.size(), attributes.data(), attributes.size(), &executable));
  return TimeAndFree(executable, InputsOf({call}), seconds);
}

absl::StatusOr<double> TimeNetworkInC(const CDevice& device, const std::vector<LayerCall>& layers,
                                      double seconds) {
  rung_network* network = nullptr;
  RUNG_RETURN_IF_ERROR(Call(rung_network_create, &network));
  const std::shared_ptr<rung_network> owner(network, rung_network_free);
  int input_count = 0;
  rung_value last = 0;
  for (const LayerCall& layer : layers) RUNG_RETURN_IF_ERROR(AddLayer(network, layer, input_count, last));
  RUNG_RETURN_IF_ERROR(Call(rung_network_output, network, "result", last));
  rung_executable* executable = nullptr;
  RUNG_RETURN_IF_ERROR(Call(rung_compile_network, device.get(), network, &executable));
  return TimeAndFree(executable, InputsOf(layers), seconds);
}

absl::StatusOr<double> TimeModelInC(const CDevice& device, std::span<const std::byte> file,
                                    const std::vector<HostTensor>& inputs, double seconds) {
  rung_executable* executable = nullptr;
  RUNG_RETURN_IF_ERROR(Call(rung_compile_model, device.get(), file.data(), file.size(), 0, &executable));
  return TimeAndFree(executable, inputs, seconds);
}

}  // namespace rung::sweep
