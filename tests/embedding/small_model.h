#pragma once

#include <rung/backends/devices.h>
#include <rung/graph/executable.h>
#include <rung/graph/network_builder.h>
#include <rung/graph/reference.h>

#include <algorithm>

#include "../support/expect.h"

namespace rung::test {

inline const std::vector<Backend> kBackends = {
#ifdef RUNG_OPENCL
    Backend::kOpenCl,
#endif
#ifdef RUNG_VULKAN
    Backend::kVulkan,
#endif
};

inline std::string NameOfBackend(const testing::TestParamInfo<Backend>& test) { return NameOf(test.param); }

inline std::vector<float> Ramp(int count, float first, float step) {
  std::vector<float> values(count);
  for (int i = 0; i < count; ++i) values[i] = first + step * i;
  return values;
}

// A network with a constant and, as it is not fused, a planned tensor between two dispatches.
struct SmallModel {
  static constexpr int kElements = 100;

  SmallModel() {
    const NetworkBuilder b;
    const LayerOr x = b.Input("x", DataType::kFloat32, {kElements});
    Must(b.Output("y", b.Add(b.Add(x, b.Constant(Ramp(kElements, 7, 2))), x)));
    network = *b.Network();
    expected = Must(RunReference(network, {input}))[0];
  }

  absl::StatusOr<Executable> Compile(Runtime& runtime) const {
    return Executable::Compile(runtime, network, {.fuse = false});
  }

  // A wrong result fails the test, and is not the status.
  absl::Status Run(Executable& executable) const {
    RUNG_ASSIGN_OR_RETURN(const std::vector<HostTensor> outputs, executable.Run({input}));
    EXPECT_TRUE(std::ranges::equal(outputs[0].bytes(), expected.bytes()));
    return absl::OkStatus();
  }

  absl::Status CompileAndRun(Runtime& runtime) const {
    RUNG_ASSIGN_OR_RETURN(Executable executable, Compile(runtime));
    return Run(executable);
  }

  Network network;
  HostTensor input = Floats(Ramp(kElements, 0, 1));
  HostTensor expected = input;
};

}  // namespace rung::test
