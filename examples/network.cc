// Builds a small quantized network, runs it at two sizes, and shows what it was fused into.

#include <rung/backends/devices.h>
#include <rung/graph/executable.h>
#include <rung/graph/network_builder.h>
#include <rung/graph/reference.h>

#include <iostream>

namespace {

using rung::DataType;

absl::Status Run() {
  // A call takes the results of other calls as they are, and passes their errors on.
  const rung::NetworkBuilder builder;
  const rung::LayerOr levels = builder.Input("levels", DataType::kInt8, {-1, 4});
  const rung::LayerOr real = builder.Dequantize(levels, 0.05f);
  const rung::LayerOr shifted =
      builder.Named("bias").Add(real, builder.Constant(std::vector{0.5f, 1.0f, 1.5f, 2.0f}));
  const rung::LayerOr clamped = builder.Named("relu6").Min(builder.Max(shifted, 0), 6);
  RUNG_RETURN_IF_ERROR(builder.Output("real", clamped));
  RUNG_RETURN_IF_ERROR(builder.Output("levels", builder.Quantize(clamped, 127 / 6.0f)));

  RUNG_ASSIGN_OR_RETURN(const std::unique_ptr<rung::Runtime> runtime, rung::OpenRuntime());
  RUNG_ASSIGN_OR_RETURN(rung::Executable executable, rung::Executable::Compile(*runtime, *builder.Network()));
  for (const int64_t rows : {241, 238}) {
    std::vector<int32_t> values(rows * 4);
    for (size_t i = 0; i < values.size(); ++i) values[i] = static_cast<int32_t>(i % 256) - 128;
    RUNG_ASSIGN_OR_RETURN(const rung::HostTensor input,
                          rung::HostTensor::FromInts({rows, 4}, values, DataType::kInt8));
    RUNG_ASSIGN_OR_RETURN(const std::vector<rung::HostTensor> outputs, executable.Run({input}));
    RUNG_ASSIGN_OR_RETURN(const std::vector<rung::HostTensor> expected,
                          rung::RunReference(*builder.Network(), {input}));
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (rung::Compare(expected[i], outputs[i]).differing > 0)
        return absl::InternalError("an output differs from the reference");
    }
    std::cout << rows << " rows: exact, in " << executable.facts().dispatches << " dispatch\n";
  }
  RUNG_ASSIGN_OR_RETURN(const std::vector<rung::StepTime> times, executable.TimeSteps());
  std::cout << rung::FormatTable(times) << executable.GraphvizOfSteps();
  return absl::OkStatus();
}

}  // namespace

int main() {
  const absl::Status status = Run();
  if (!status.ok()) std::cerr << status.message() << "\n";
  return status.ok() ? 0 : 1;
}
