// A host's kernel, then a network of rung's, then a host's kernel again, in one Vulkan command buffer.

#include <rung/backends/vulkan/embedding.h>
#include <rung/graph/executable.h>
#include <rung/graph/network_builder.h>

#include <array>
#include <iostream>

#include "vulkan_host.h"

namespace {

absl::Status Main() {
  std::array<float, 8> values = {};
  VulkanHost host;
  VkBuffer frame = host.NewBuffer(sizeof(values));
  VkBuffer result = host.NewBuffer(sizeof(values));

  // Once: adopt the host's queue, compile, and record between the host's buffers.
  RUNG_ASSIGN_OR_RETURN(const auto runtime,
                        rung::vulkan::AdoptRuntime({host.instance, host.physical_device, host.device,
                                                    VulkanHost::kQueueFamily, host.queue}));
  const rung::NetworkBuilder builder;
  const auto x = builder.Input("x", rung::DataType::kFloat32, {values.size()});
  RUNG_RETURN_IF_ERROR(builder.Output("y", builder.Dequantize(builder.Quantize(x, 0.25f), 4.0f)));
  RUNG_ASSIGN_OR_RETURN(auto executable, rung::Executable::Compile(*runtime, *builder.Network()));
  RUNG_ASSIGN_OR_RETURN(const auto input,
                        rung::vulkan::Wrap(*runtime, executable.inputs()[0].def(), frame, sizeof(values)));
  RUNG_ASSIGN_OR_RETURN(const auto output,
                        rung::vulkan::Wrap(*runtime, executable.outputs()[0].def(), result, sizeof(values)));
  RUNG_ASSIGN_OR_RETURN(const auto recording, executable.RecordOn({input}, {output}));

  // For each frame: three steps, with no wait and no copy between them.
  VkCommandBuffer commands = host.Begin();
  host.Dispatch(commands, "x[i] = 3 * i;", frame, values.size());
  RUNG_RETURN_IF_ERROR(rung::vulkan::RecordInto(*recording, commands));
  host.Dispatch(commands, "x[i] += 1;", result, values.size());
  host.Submit(commands);

  host.Read(result, values.data(), sizeof(values));
  for (const float value : values) std::cout << value << " ";
  std::cout << "\n";
  return absl::OkStatus();
}

}  // namespace

int main() {
  const absl::Status status = Main();
  if (!status.ok()) std::cerr << status << "\n";
  return status.ok() ? 0 : 1;
}
