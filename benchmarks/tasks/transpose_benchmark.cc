// The tiled transposition's speed as a share of the fastest copy kernel's.

#include <rung/gpu/timing.h>
#include <rung/tasks/samples.h>
#include <rung/tasks/transpose.h>

#include <absl/strings/str_join.h>

#include "../on_each_backend.h"

namespace rung {
namespace {

struct Case {
  const char* tensor;
  std::vector<int> order;
};

absl::Status Measure(Runtime& runtime, const Case& test, benchmark::State& state) {
  RUNG_ASSIGN_OR_RETURN(const TensorDef def, ParseTensorDef(test.tensor));
  RUNG_ASSIGN_OR_RETURN(const HostTensor input, HostTensor::Zeros(def));
  RUNG_ASSIGN_OR_RETURN(const GPUOperation operation, CreateTranspose({{def}}, test.order));
  RUNG_ASSIGN_OR_RETURN(const SpeedBesideCopy speed, TimeBesideCopy(runtime, operation, {input}, 0.2));
  while (state.KeepRunning()) state.SetIterationTime(speed.median_us / 1e6);
  state.counters["%copy"] = std::round(100 * speed.copy_median_us / speed.median_us);
  return absl::OkStatus();
}

void AddBenchmarks(Backend backend, Runtime& runtime) {
  const Case cases[] = {{"f32:4096x4096", {1, 0}},          {"f32:4001x3999", {1, 0}},
                        {"f32:8x96x112x112", {0, 2, 3, 1}}, {"f32:8x112x112x96", {0, 3, 1, 2}},
                        {"f16:4096x4096", {1, 0}},          {"i8:8192x8192", {1, 0}},
                        {"i8:32x96x112x112", {0, 2, 3, 1}}, {"i8:32x112x112x96", {0, 3, 1, 2}}};
  for (const Case& test : cases) {
    Register(absl::StrCat(NameOf(backend), "/", test.tensor, "/", absl::StrJoin(test.order, ",")),
             [&runtime, test](benchmark::State& state) { return Measure(runtime, test, state); });
  }
}

}  // namespace
}  // namespace rung

int main(int argc, char** argv) { return rung::RunOnEachBackend(argc, argv, rung::AddBenchmarks); }
