// Matrix products beside their two ceilings: a copy of as many bytes, and the dot primitive alone.

#include <rung/gpu/dot_peak.h>
#include <rung/gpu/timing.h>
#include <rung/tasks/check.h>
#include <rung/tasks/product_launch.h>

#include <absl/strings/str_replace.h>

#include "../on_each_backend.h"

namespace rung {
namespace {

// In `example`, $M, $K and $N are the sizes and $B the blocks of 32.
struct Case {
  const char* label;
  const char* operation;
  const char* example;
  std::vector<ProductSize> sizes;
};

absl::StatusOr<PreparedSample> PrepareCase(const Case& test, const ProductSize& size) {
  RUNG_ASSIGN_OR_RETURN(const OperationSpec* spec, FindOperation(test.operation));
  const auto [m, k, n] = size;
  const std::string example = absl::StrReplaceAll(test.example, {{"$M", absl::StrCat(m)},
                                                                 {"$K", absl::StrCat(k)},
                                                                 {"$N", absl::StrCat(n)},
                                                                 {"$B", absl::StrCat(CeilDiv(k, 32))}});
  RUNG_ASSIGN_OR_RETURN(const Sample sample, RandomSample(*spec, example, 1));
  return Prepare(sample, Parameters::kConstant);
}

std::string ToText(const ProductSize& size) {
  return absl::StrCat(size.rows, "x", size.depth, "x", size.columns);
}

// The worst ratio of times, with default launches, when one of the sizes grows by one.
absl::Status MeasureCliff(Runtime& runtime, const Case& test, benchmark::State& state) {
  const auto record = [&](const ProductSize& size) -> absl::StatusOr<std::unique_ptr<Recording>> {
    RUNG_ASSIGN_OR_RETURN(const PreparedSample prepared, PrepareCase(test, size));
    return RecordResident(runtime, prepared.operation, prepared.inputs,
                          prepared.operation.launches(runtime.info())[0]);
  };
  double worst = 0;
  double worst_time = 0;
  for (const ProductSize& size : test.sizes) {
    RUNG_ASSIGN_OR_RETURN(const auto before, record(size));
    const auto [m, k, n] = size;
    for (const ProductSize& grown : {ProductSize{m + 1, k, n}, {m, k + 1, n}, {m, k, n + 1}}) {
      RUNG_ASSIGN_OR_RETURN(const auto after, record(grown));
      RUNG_ASSIGN_OR_RETURN(const std::vector<double> times, MedianTimes({before.get(), after.get()}, 0.1));
      if (times[1] / times[0] <= worst) continue;
      worst = times[1] / times[0];
      worst_time = times[1];
      state.SetLabel(absl::StrCat(ToText(size), " to ", ToText(grown)));
    }
  }
  while (state.KeepRunning()) state.SetIterationTime(worst_time / 1e6);
  state.counters["worst_ratio"] = std::round(100 * worst) / 100;
  return absl::OkStatus();
}

absl::Status Measure(Runtime& runtime, const Case& test, const ProductSize& size, benchmark::State& state) {
  const auto [m, k, n] = size;
  RUNG_ASSIGN_OR_RETURN(const PreparedSample prepared, PrepareCase(test, size));
  const GPUOperation& operation = prepared.operation;
  RUNG_ASSIGN_OR_RETURN(const Runtime::Tensors tensors, runtime.MakeResident(operation, prepared.inputs));
  RUNG_ASSIGN_OR_RETURN(const auto usual, runtime.Record(operation, tensors.inputs, tensors.outputs,
                                                         operation.launches(runtime.info())[0]));
  RUNG_ASSIGN_OR_RETURN(const Launch best,
                        runtime.Tune(operation, tensors.inputs, tensors.outputs, {.budget_seconds = 4}));
  RUNG_ASSIGN_OR_RETURN(const auto tuned, runtime.Record(operation, tensors.inputs, tensors.outputs));
  RUNG_ASSIGN_OR_RETURN(const auto copy, RecordFastestCopy(runtime, operation.least_bytes));
  RUNG_ASSIGN_OR_RETURN(const DotPeak peak, RecordDotPeak(runtime));
  RUNG_ASSIGN_OR_RETURN(const std::vector<double> times,
                        MedianTimes({usual.get(), tuned.get(), copy.get(), peak.recording.get()}, 0.2));
  const double rate = 2.0 * static_cast<double>(m * k * n) / times[0];
  while (state.KeepRunning()) state.SetIterationTime(times[0] / 1e6);
  state.counters["GOP/s"] = std::round(rate / 1000);
  state.counters["%tuned"] = std::round(100 * times[1] / times[0]);
  state.counters["%copy"] = std::round(100 * times[2] / times[0]);
  state.counters["%peak"] = std::round(100 * rate / (peak.operations / times[3]));
  state.SetLabel(best.ToString());
  return absl::OkStatus();
}

void AddBenchmarks(Backend backend, Runtime& runtime) {
  const std::vector<ProductSize> for_models = {{1, 4096, 14336}, {1, 14336, 14336}, {256, 1024, 1024}};
  const Case cases[] = {
      {"DotHybrid",
       "UniformQuantizedDotHybrid",
       "f32:$Mx$K i8:$Kx$N f32:$N i32:$N rhs_quantization_axis=1 rhs_quantization_min_val=-128 "
       "rhs_quantization_max_val=127",
       {{1, 4096, 14336},
        {1, 14336, 14336},
        {16, 4096, 4096},
        {64, 2048, 2048},
        {256, 1024, 1024},
        {257, 1023, 1025},
        {1024, 4096, 4096},
        {1500, 384, 384},
        {197, 768, 3072}}},
      {"QuantizedDot",
       "QuantizedDot",
       "i8:$Mx$K i8:$Kx$N f32:$N i32:$N i32:$N rhs_quantization_axis=1 Tout=qint8 output_scale=99",
       {{256, 1024, 1024}, {3136, 144, 32}}},
      {"WeightOnly,i8", "WeightOnlyDot", "f32:$Mx$K i8:$Kx$N f32:$N", for_models},
      {"WeightOnly,i4", "WeightOnlyDot", "f16:$Mx$K i4:$Kx$N f32:$Bx$N block_size=32", for_models},
  };
  // No default may be chosen with these in view: their %tuned tells how well the defaults carry over.
  const std::vector<ProductSize> held_out = {
      {3, 3072, 8192}, {50, 1152, 192}, {128, 640, 2560}, {900, 192, 56}, {401, 1280, 1000}};
  // Each size is the last before another tile, step along K or launch.
  const std::vector<ProductSize> edges = {{8, 1024, 1024}, {16, 2048, 512},   {32, 512, 4096},
                                          {64, 256, 256},  {256, 1024, 1024}, {1024, 64, 1024},
                                          {4096, 32, 64},  {4096, 128, 16},   {2048, 512, 32}};
  for (const Case& test : cases) {
    const auto add = [&](const char* kind, const std::vector<ProductSize>& sizes) {
      for (const ProductSize& size : sizes) {
        Register(
            absl::StrCat(NameOf(backend), "/", test.label, kind, ToText(size)),
            [&runtime, test, size](benchmark::State& state) { return Measure(runtime, test, size, state); });
      }
    };
    add("/", test.sizes);
    add("/held_out/", held_out);
    Register(absl::StrCat(NameOf(backend), "/", test.label, "/cliff"),
             [&runtime, sweep = Case{test.label, test.operation, test.example, edges}](
                 benchmark::State& state) { return MeasureCliff(runtime, sweep, state); });
  }
}

}  // namespace
}  // namespace rung

int main(int argc, char** argv) { return rung::RunOnEachBackend(argc, argv, rung::AddBenchmarks); }
