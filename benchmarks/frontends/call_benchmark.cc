// What the C API adds to the C++ call that uploads, runs and downloads. The two take turns. With no elements
// the driver does least, which leaves the clearest figure; with many, a copy would show as milliseconds.

#include <rung/rung.h>
#include <rung/tasks/fake_quant.h>

#include <algorithm>
#include <chrono>

#include "../on_each_backend.h"

namespace rung {
namespace {

template <typename Call>
absl::Status Time(const Call& call, std::vector<double>& microseconds) {
  const auto start = std::chrono::steady_clock::now();
  absl::Status status = call();
  microseconds.push_back(
      std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count());
  return status;
}

double Median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

absl::Status Compare(benchmark::State& state, Backend backend, Runtime& runtime, int64_t elements) {
  RUNG_ASSIGN_OR_RETURN(const HostTensor x, HostTensor::FromFloats({elements}, std::vector(elements, 1.0f)));
  RUNG_ASSIGN_OR_RETURN(HostTensor y, x.Clone());
  RUNG_ASSIGN_OR_RETURN(const GPUOperation operation, CreateFakeQuantWithMinMaxArgs({{x.def()}}, {}));
  RUNG_ASSIGN_OR_RETURN(const Runtime::Tensors tensors, runtime.MakeResident(operation, {x}));
  RUNG_ASSIGN_OR_RETURN(const auto recording, runtime.Record(operation, tensors.inputs, tensors.outputs));
  const std::span<const std::byte> source = x.bytes();
  const std::span<std::byte> target = y.bytes();
  const auto from_cxx = [&] {
    return runtime.Exchange({&source, 1}, tensors.inputs, *recording, tensors.outputs, {&target, 1});
  };

  rung_error error;
  const auto checked = [&](rung_code status) {
    return status == RUNG_OK ? absl::OkStatus() : absl::UnknownError(error.message);
  };
  const rung_device_options options = {.backend = NameOf(backend)};
  const rung_operand operand = {.def = {RUNG_FLOAT32, 1, {elements}}};
  rung_device* device = nullptr;
  rung_executable* executable = nullptr;
  RUNG_RETURN_IF_ERROR(checked(rung_device_open(&options, &device, &error)));
  const rung_code compiled =
      rung_compile_operation(device, "FakeQuantWithMinMaxArgs", &operand, 1, nullptr, 0, &executable, &error);
  rung_device_free(device);
  RUNG_RETURN_IF_ERROR(checked(compiled));
  const std::shared_ptr<rung_executable> owner(executable, rung_executable_free);
  const rung_input input = {source.data(), source.size()};
  const rung_output output = {target.data(), target.size()};
  const auto from_c = [&] { return checked(rung_executable_run(executable, &input, 1, &output, 1, &error)); };

  std::vector<double> cxx_times, c_times;
  for (int turn = 0; turn < (elements < 1000 ? 5000 : 30); ++turn) {
    RUNG_RETURN_IF_ERROR(Time(from_cxx, cxx_times));
    RUNG_RETURN_IF_ERROR(Time(from_c, c_times));
  }
  while (state.KeepRunning()) state.SetIterationTime(Median(c_times) * 1e-6);
  state.counters["cxx_us"] = Median(cxx_times);
  state.counters["added_us"] = Median(c_times) - Median(cxx_times);
  return absl::OkStatus();
}

}  // namespace
}  // namespace rung

int main(int argc, char** argv) {
  return rung::RunOnEachBackend(argc, argv, [](rung::Backend backend, rung::Runtime& runtime) {
    for (const int64_t elements : {0, 16, 1 << 24}) {
      rung::Register(absl::StrCat(NameOf(backend), "/", elements), [=, &runtime](benchmark::State& state) {
        return rung::Compare(state, backend, runtime, elements);
      });
    }
  });
}
