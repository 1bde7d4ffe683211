// Times per-channel quantization of about 100 million weights against a memcpy of the same floats.

#include <benchmark/benchmark.h>
#include <rung/quant/symmetric_weights.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstring>
#include <random>
#include <vector>

namespace rung {
namespace {

constexpr int64_t kMaxWeights = 101'000'000;

// Filled once, so that no timing includes a page fault.
struct Buffers {
  Buffers() : weights(kMaxWeights), copy(kMaxWeights, 1), quantized(kMaxWeights, 1) {
    std::minstd_rand random(1);
    std::uniform_real_distribution<float> uniform(-1, 1);
    for (float& weight : weights) weight = uniform(random);
  }

  std::vector<float> weights;
  std::vector<float> copy;
  std::vector<int8_t> quantized;
};

template <typename Work>
double SecondsOf(Work work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  benchmark::ClobberMemory();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

// The two alternate, and the ratio is of their best times, so that a busy machine favours neither.
void PerChannel(benchmark::State& state, Buffers* buffers, const Shape& shape, int axis) {
  const auto weights = std::span(buffers->weights).first(shape.elements());
  const auto quantized = std::span(buffers->quantized).first(shape.elements());
  std::vector<float> scales(shape.SplitAt(axis).channels, 1);
  double best_copy = INFINITY;
  double best = INFINITY;
  while (state.KeepRunning()) {
    const auto copy = [&] { std::memcpy(buffers->copy.data(), weights.data(), weights.size_bytes()); };
    best_copy = std::min(best_copy, SecondsOf(copy));
    absl::Status status;
    const double seconds =
        SecondsOf([&] { status = SymmetricPerChannelQuantization(weights, shape, axis, scales, quantized); });
    if (!status.ok()) return state.SkipWithError(status.ToString().c_str());
    best = std::min(best, seconds);
    state.SetIterationTime(seconds);
  }
  state.counters["memcpy_ms"] = best_copy * 1e3;
  state.counters["times_memcpy"] = best / best_copy;
}

void Register(Buffers* buffers, const std::vector<int64_t>& dims, int axis) {
  const Shape shape = *Shape::Create(dims);
  const std::string name = absl::StrCat("PerChannel/", shape.ToString(), "/axis:", axis);
  benchmark::RegisterBenchmark(name.c_str(), PerChannel, buffers, shape, axis)
      ->Iterations(5)
      ->UseManualTime()
      ->Unit(benchmark::kMillisecond);
}

void RegisterAll(Buffers* buffers) {
  for (const int axis : {-1, 0, 1}) Register(buffers, {10'001, 9'999}, axis);
  for (const int axis : {0, 1, 2}) Register(buffers, {465, 463, 465}, axis);
  for (const int axis : {0, 1, 3}) Register(buffers, {3'335, 3'333, 3, 3}, axis);
  // Depthwise filters and shorter: the work for each channel is spread over few weights.
  for (const int64_t inner : {1, 2, 3, 4, 5, 9, 25, 65, 1'025})
    Register(buffers, {100'000'000 / inner, inner}, 0);
  Register(buffers, {9, 11'111'111}, 1);
  // Rows that share a stretch, that just overflow a tile, and that just fit one.
  Register(buffers, {1'587'301, 7, 9}, 1);
  Register(buffers, {1'525, 65'537}, 1);
  Register(buffers, {1'575, 31, 2'049}, 1);
}

}  // namespace
}  // namespace rung

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  rung::Buffers buffers;
  rung::RegisterAll(&buffers);
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
}
