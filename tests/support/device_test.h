#pragma once

#include <rung/backends/devices.h>
#include <rung/tasks/check.h>

#include "expect.h"

namespace rung::test {

// A test that runs on each back end, in the profile that RUNG_PROFILE names. With no device it fails.
class DeviceTest : public testing::TestWithParam<Backend> {
 protected:
  // Shared by all tests, as is its cache.
  static Runtime& runtime();
  static std::unique_ptr<Device> NewDevice() { return Must(OpenDevice({.backend = GetParam()})); }

  // Runs the operation into a poisoned output between guard bytes, which must survive.
  static HostTensor RunGuarded(const GPUOperation& operation, const std::vector<HostTensor>& inputs,
                               const std::optional<Launch>& launch = std::nullopt);

  static testing::AssertionResult MatchesReference(const Sample& sample, Parameters parameters,
                                                   const std::optional<Launch>& launch = std::nullopt);
  // With both kinds of parameters.
  static testing::AssertionResult MatchesReference(const Sample& sample);
  // The reference, and the device with both kinds of parameters, give exactly `expected`.
  static testing::AssertionResult Gives(const Sample& sample, const HostTensor& expected);
};

// From "NAME INPUT... ATTR=VALUE...", with random inputs.
Sample Random(const std::string& command, uint32_t seed = 1);
// The same, on ties and their neighbours.
Sample OnTies(const std::string& command, uint32_t seed = 1);
Sample With(const std::string& name, const Attributes& attributes, std::vector<HostTensor> inputs);

testing::AssertionResult SameBits(const HostTensor& expected, const HostTensor& actual);

// The back ends in this build.
std::vector<Backend> Backends();

}  // namespace rung::test

// NOLINTBEGIN(bugprone-macro-parentheses)
#define RUNG_ON_EACH_BACKEND(Suite)                                \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::ValuesIn(Backends()), \
                           [](const auto& test) { return std::string(NameOf(test.param)); })
#define RUNG_DEVICE_SUITE(Suite)      \
  class Suite : public DeviceTest {}; \
  RUNG_ON_EACH_BACKEND(Suite)
// NOLINTEND(bugprone-macro-parentheses)
