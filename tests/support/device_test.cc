#include "device_test.h"

#include <algorithm>
#include <cstring>
#include <map>

namespace rung::test {
namespace {

constexpr std::byte kPoison{0xa5};

std::map<Backend, std::unique_ptr<Runtime>>& Runtimes() {
  static std::map<Backend, std::unique_ptr<Runtime>> runtimes;
  return runtimes;
}

// Drivers may be gone by the time static objects are destroyed.
class CloseRuntimes : public testing::Environment {
  void TearDown() override { Runtimes().clear(); }
};
const testing::Environment* const kCloser = testing::AddGlobalTestEnvironment(new CloseRuntimes);

}  // namespace

Runtime& DeviceTest::runtime() {
  std::unique_ptr<Runtime>& shared = Runtimes()[GetParam()];
  if (shared == nullptr) shared = Must(Runtime::Create(NewDevice()));
  return *shared;
}

HostTensor DeviceTest::RunGuarded(const GPUOperation& operation, const std::vector<HostTensor>& inputs,
                                  const std::optional<Launch>& launch) {
  const TensorDef& def = operation.outputs[0];
  const int64_t guard = runtime().info().binding_alignment;
  HostTensor arena = Must(HostTensor::Zeros(Def(DataType::kUint8, {guard + def.device_bytes() + guard})));
  const std::span<std::byte> bytes = arena.bytes();
  std::fill(bytes.begin(), bytes.end(), kPoison);
  const DeviceTensor device_arena = Must(runtime().Upload(arena));
  std::vector<DeviceTensor> uploaded;
  uploaded.reserve(inputs.size());
  for (const HostTensor& input : inputs) uploaded.push_back(Must(runtime().Upload(input)));
  Must(Must(runtime().Record(operation, uploaded, {Must(device_arena.View(def, guard))}, launch))->Run());
  Must(runtime().Download(device_arena, arena));

  const auto all_are = [](std::span<std::byte> part, std::byte value) {
    return std::count(part.begin(), part.end(), value) == std::ssize(part);
  };
  EXPECT_TRUE(all_are(bytes.first(guard), kPoison)) << "wrote before " << def.ToString();
  EXPECT_TRUE(all_are(bytes.last(guard), kPoison)) << "wrote after " << def.ToString();
  EXPECT_TRUE(all_are(bytes.subspan(guard + def.bytes(), def.device_bytes() - def.bytes()), std::byte{0}))
      << def.ToString();
  return Must(HostTensor::FromBytes(def, bytes.subspan(guard, def.bytes())));
}

testing::AssertionResult DeviceTest::MatchesReference(const Sample& sample, Parameters parameters,
                                                      const std::optional<Launch>& launch) {
  const PreparedSample prepared = Must(Prepare(sample, parameters));
  const Comparison comparison =
      Must(CompareWithReference(sample, RunGuarded(prepared.operation, prepared.inputs, launch)));
  return testing::AssertionResult(comparison.differing == 0)
         << comparison.differing << " of " << comparison.elements
         << " differ: " << comparison.first_difference
         << (parameters == Parameters::kConstant ? " with constants" : " with device parameters")
         << (launch ? ", " + launch->ToString() : "");
}

testing::AssertionResult DeviceTest::MatchesReference(const Sample& sample) {
  const testing::AssertionResult constant = MatchesReference(sample, Parameters::kConstant);
  return constant ? MatchesReference(sample, Parameters::kOnDevice) : constant;
}

testing::AssertionResult DeviceTest::Gives(const Sample& sample, const HostTensor& expected) {
  testing::AssertionResult reference = SameBits(expected, Must(sample.operation.reference(sample.inputs)));
  return reference ? MatchesReference(sample) : reference << " in the reference";
}

Sample Random(const std::string& command, uint32_t seed) {
  const size_t space = command.find(' ');
  return Must(RandomSample(*Must(FindOperation(command.substr(0, space))), command.substr(space), seed));
}

Sample OnTies(const std::string& command, uint32_t seed) {
  Sample sample = Random(command, seed);
  Must(MoveOntoTies(sample, seed));
  return sample;
}

Sample With(const std::string& name, const Attributes& attributes, std::vector<HostTensor> inputs) {
  return {Must(Must(FindOperation(name))->bind(attributes)), std::move(inputs)};
}

testing::AssertionResult SameBits(const HostTensor& expected, const HostTensor& actual) {
  if (expected.def() != actual.def()) {
    return testing::AssertionFailure() << actual.def().ToString() << " is not " << expected.def().ToString();
  }
  const Comparison comparison = Compare(expected, actual);
  if (comparison.differing == 0) return testing::AssertionSuccess();
  return testing::AssertionFailure() << comparison.differing << " of " << actual.def().ToString()
                                     << " differ: " << comparison.first_difference;
}

std::vector<Backend> Backends() {
  std::vector<Backend> backends;
#ifdef RUNG_OPENCL
  backends.push_back(Backend::kOpenCl);
#endif
#ifdef RUNG_VULKAN
  backends.push_back(Backend::kVulkan);
#endif
  return backends;
}

}  // namespace rung::test
