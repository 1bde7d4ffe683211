// A host's kernel, then a network of rung's, then a host's kernel again, in the host's OpenCL queue.

#include <rung/backends/opencl/embedding.h>
#include <rung/graph/executable.h>
#include <rung/graph/network_builder.h>

#include <array>
#include <iostream>

#include "opencl_host.h"

namespace {

absl::Status Main() {
  std::array<float, 8> values = {};
  OpenClHost host;
  cl_mem frame = host.NewBuffer(sizeof(values));
  cl_mem result = host.NewBuffer(sizeof(values));

  // Once: adopt the host's queue, compile, and record between the host's buffers.
  RUNG_ASSIGN_OR_RETURN(const auto runtime, rung::opencl::AdoptRuntime(host.queue()));
  const rung::NetworkBuilder builder;
  const auto x = builder.Input("x", rung::DataType::kFloat32, {values.size()});
  RUNG_RETURN_IF_ERROR(builder.Output("y", builder.Dequantize(builder.Quantize(x, 0.25f), 4.0f)));
  RUNG_ASSIGN_OR_RETURN(auto executable, rung::Executable::Compile(*runtime, *builder.Network()));
  RUNG_ASSIGN_OR_RETURN(const auto input, rung::opencl::Wrap(*runtime, executable.inputs()[0].def(), frame));
  RUNG_ASSIGN_OR_RETURN(const auto output,
                        rung::opencl::Wrap(*runtime, executable.outputs()[0].def(), result));
  RUNG_ASSIGN_OR_RETURN(const auto recording, executable.RecordOn({input}, {output}));

  // For each frame: three steps, with no wait and no copy between them.
  host.Launch("x[i] = 3 * i;", frame, values.size());
  RUNG_ASSIGN_OR_RETURN(cl_event done, rung::opencl::Enqueue(*recording));
  clReleaseEvent(done);  // Only another queue would need it.
  host.Launch("x[i] += 1;", result, values.size());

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
