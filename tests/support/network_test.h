#pragma once

#include <rung/graph/executable.h>
#include <rung/graph/network_builder.h>
#include <rung/graph/reference.h>

#include "device_test.h"

namespace rung::test {

inline HostTensor Noise(DataType type, const std::vector<int64_t>& dims, uint32_t seed = 1) {
  return Must(RandomInput(Def(type, dims), Role::kData, seed));
}

// The builder's network, with these as its outputs.
inline Network Finish(const NetworkBuilder& builder, const std::vector<Source>& outputs) {
  const NetworkBuilder copy(std::make_shared<Network>(*builder.Network()));
  for (size_t i = 0; i < outputs.size(); ++i) Must(copy.Output(absl::StrCat("output", i), outputs[i]));
  return *copy.Network();
}

inline testing::AssertionResult AllSameBits(const std::vector<HostTensor>& expected,
                                            const std::vector<HostTensor>& actual) {
  if (expected.size() != actual.size()) return testing::AssertionFailure() << "the numbers of outputs differ";
  for (size_t i = 0; i < expected.size(); ++i) {
    if (testing::AssertionResult same = SameBits(expected[i], actual[i]); !same)
      return same << " in output " << i;
  }
  return testing::AssertionSuccess();
}

inline testing::AssertionResult RunsAsReference(Runtime& runtime, const Network& network,
                                                const std::vector<HostTensor>& inputs,
                                                const CompileOptions& options = {}) {
  Executable executable = Must(Executable::Compile(runtime, network, options));
  testing::AssertionResult same =
      AllSameBits(Must(RunReference(network, inputs)), Must(executable.Run(inputs)));
  return same ? same : same << "\n" << executable.GraphvizOfSteps();
}

}  // namespace rung::test
