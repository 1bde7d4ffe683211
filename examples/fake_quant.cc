// Fake-quantizes a tensor on the default device.

#include <rung/backends/devices.h>
#include <rung/tasks/quantize_and_dequantize.h>

#include <iostream>

namespace {

absl::Status Main() {
  RUNG_ASSIGN_OR_RETURN(const auto runtime, rung::OpenRuntime());
  RUNG_ASSIGN_OR_RETURN(const auto values,
                        rung::HostTensor::FromFloats({5}, {-3.0f, -0.3f, 0.1f, 0.4f, 7.0f}));

  // Once: create the operation, allocate its tensors, and record it on them.
  const rung::OperationDef definition = {.inputs = {values.def()}};
  RUNG_ASSIGN_OR_RETURN(const auto operation,
                        rung::CreateQuantizeAndDequantize(definition, {.min = -1, .max = 1, .scale = 0.25f}));
  RUNG_ASSIGN_OR_RETURN(const auto input, runtime->Allocate(values.def()));
  RUNG_ASSIGN_OR_RETURN(const auto output, runtime->Allocate(operation.outputs[0]));
  RUNG_ASSIGN_OR_RETURN(const auto recording, runtime->Record(operation, {input}, {output}));

  // For each new input: upload, replay, download.
  RUNG_RETURN_IF_ERROR(runtime->Upload(values, input));
  RUNG_RETURN_IF_ERROR(recording->Run());
  RUNG_ASSIGN_OR_RETURN(const auto result, runtime->Download(output));

  std::cout << runtime->info().name << ": ";
  for (int i = 0; i < result.size(); ++i) std::cout << result.GetFloat(i) << " ";
  std::cout << "\n";
  return absl::OkStatus();
}

}  // namespace

int main() {
  const absl::Status status = Main();
  if (!status.ok()) std::cerr << status << "\n";
  return status.ok() ? 0 : 1;
}
