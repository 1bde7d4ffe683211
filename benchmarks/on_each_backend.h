#pragma once

#include <rung/backends/devices.h>

#include <benchmark/benchmark.h>

#include <functional>
#include <iostream>

namespace rung {

using Measurement = std::function<absl::Status(benchmark::State&)>;

// A benchmark that runs once and times itself.
inline void Register(const std::string& name, const Measurement& measure) {
  const auto run = [measure](benchmark::State& state) {
    const absl::Status status = measure(state);
    if (!status.ok()) state.SkipWithError(status.ToString().c_str());
  };
  benchmark::RegisterBenchmark(name.c_str(), run)
      ->UseManualTime()
      ->Iterations(1)
      ->Unit(benchmark::kMicrosecond);
}

// The main function of a program whose benchmarks `add` registers for each back end's first device.
inline int RunOnEachBackend(int argc, char** argv, const std::function<void(Backend, Runtime&)>& add) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  std::vector<std::unique_ptr<Runtime>> runtimes;
  for (const Backend backend : {Backend::kOpenCl, Backend::kVulkan}) {
    absl::StatusOr<std::unique_ptr<Runtime>> runtime = OpenRuntime({.backend = backend});
    if (!runtime.ok()) {
      std::cerr << runtime.status().message() << "\n";
      continue;
    }
    const DeviceInfo& info = (*runtime)->info();
    benchmark::AddCustomContext(
        NameOf(backend),
        absl::StrCat(info.name, info.is_software() ? ", a CPU driver; " : "; ", info.driver));
    add(backend, *runtimes.emplace_back(*std::move(runtime)));
  }
  return benchmark::RunSpecifiedBenchmarks() > 0 ? 0 : 1;
}

}  // namespace rung
