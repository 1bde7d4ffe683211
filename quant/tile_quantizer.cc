#include <rung/quant/tile_quantizer.h>

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>

namespace rung {
namespace {

// Runs may be short, so they are read and written in whole vectors that overlap, with no scalar tail.
constexpr int kVector = 4;

float Greater(float a, float b) { return a > b ? a : b; }

float FiniteMagnitude(float weight) { return std::fabs(weight) <= FLT_MAX ? std::fabs(weight) : 0.0f; }

int8_t QuantizeWeight(float weight, float inverse_scale, float last_level) {
  // Adding 0.5 itself would round 0.49999997 up to 1. With this, truncation rounds every float correctly.
  constexpr float kJustBelowHalf = 0.49999997f;
  // One comparison catches both NaN and denormals.
  const float magnitude = std::fabs(weight) >= FLT_MIN ? std::fabs(weight) : 0.0f;
  const float level = magnitude * inverse_scale + kJustBelowHalf;
  return static_cast<int8_t>(std::copysign(level < last_level ? level : last_level, weight));
}

// The greatest finite magnitude among `count` values, at least kVector of them.
float GreatestMagnitude(const float* values, int64_t count) {
  std::array<float, kVector> greatest = {};
  const auto fold = [&greatest](const float* vector) {
  // GCC vectorizes this loop only if it has not unrolled it first.
#pragma GCC unroll 1
    for (int j = 0; j < kVector; ++j) greatest[j] = Greater(greatest[j], FiniteMagnitude(vector[j]));
  };
  for (int64_t i = 0; i + kVector < count; i += kVector) fold(values + i);
  fold(values + count - kVector);
  return Greater(Greater(greatest[0], greatest[1]), Greater(greatest[2], greatest[3]));
}

// With runs of a constant length, the compiler vectorizes across channels instead. These runs hold
// finite magnitudes already.
template <int Run>
void ReduceShortRuns(const float* runs, int64_t channels, float* greatest) {
  for (int64_t c = 0; c < channels; ++c) {
    float magnitude = runs[c * Run];
    for (int i = 1; i < Run; ++i) magnitude = Greater(magnitude, runs[c * Run + i]);
    greatest[c] = magnitude;
  }
}

// `runs` is what FoldToOneTurn returns.
void FindGreatestMagnitudes(const float* runs, int64_t channels, int64_t run, float* greatest) {
  if (run == 1) return ReduceShortRuns<1>(runs, channels, greatest);
  if (run == 2) return ReduceShortRuns<2>(runs, channels, greatest);
  if (run == 3) return ReduceShortRuns<3>(runs, channels, greatest);
  if (run == 4) return ReduceShortRuns<4>(runs, channels, greatest);
  for (int64_t c = 0; c < channels; ++c) greatest[c] = GreatestMagnitude(runs + c * run, run);
}

template <int Run>
void RepeatShortRuns(const float* values, int64_t channels, float* runs) {
  for (int64_t c = 0; c < channels; ++c) std::fill_n(runs + c * Run, Run, values[c]);
}

// Writes each value `run` times, and up to kVector - 1 floats beyond the last run.
void Repeat(const float* values, int64_t channels, int64_t run, float* runs) {
  if (run == 1) return RepeatShortRuns<1>(values, channels, runs);
  if (run == 2) return RepeatShortRuns<2>(values, channels, runs);
  if (run == 3) return RepeatShortRuns<3>(values, channels, runs);
  if (run == 4) return RepeatShortRuns<4>(values, channels, runs);
  for (int64_t c = 0; c < channels; ++c) {
    const float value = values[c];
    for (int64_t i = 0; i < run; i += kVector) std::fill_n(runs + c * run + i, kVector, value);
  }
}

}  // namespace

TileQuantizer::TileQuantizer(const AxisSplit& split, float last_level)
    : last_level_(last_level), by_lane_(ChannelTile(split, 0).lanes() + kVector) {}

const float* TileQuantizer::FoldToOneTurn(const ChannelTile& tile, const float* weights) {
  // Short runs reduce faster once this loop has made them magnitudes.
  if (tile.is_one_turn() && tile.run() > kVector) return weights + tile.offset();
  float* const by_lane = by_lane_.data();
  const auto fold = [by_lane](const float* values, int64_t count) {
    for (int64_t i = 0; i < count; ++i) by_lane[i] = Greater(by_lane[i], FiniteMagnitude(values[i]));
  };
  std::fill_n(by_lane, tile.lanes(), 0.0f);
  tile.ForEachStretch([&](int64_t offset, int64_t count) { fold(weights + offset, count); });
  for (int64_t start = tile.period(); start < tile.lanes(); start += tile.period()) {
    fold(by_lane + start, tile.period());
  }
  return by_lane;
}

void TileQuantizer::DeriveScales(const ChannelTile& tile, const float* weights, float* scales,
                                 float* inverse_scales) {
  const float last_level = last_level_;
  FindGreatestMagnitudes(FoldToOneTurn(tile, weights), tile.channels(), tile.run(), scales);
  for (int64_t c = 0; c < tile.channels(); ++c) {
    // Below this bound the scale would be denormal, and becomes 1. From it up, the inverse is finite too.
    const float greatest = scales[c] >= last_level * FLT_MIN ? scales[c] : last_level;
    scales[c] = greatest / last_level;
    inverse_scales[c] = last_level / greatest;
  }
}

void TileQuantizer::Quantize(const ChannelTile& tile, const float* weights, const float* inverse_scales,
                             int8_t* quantized) {
  float* const by_lane = by_lane_.data();
  const float last_level = last_level_;
  Repeat(inverse_scales, tile.channels(), tile.run(), by_lane);
  for (int64_t start = tile.period(); start < tile.lanes(); start += tile.period()) {
    std::copy_n(by_lane, tile.period(), by_lane + start);
  }
  tile.ForEachStretch([=](int64_t offset, int64_t count) {
    for (int64_t i = 0; i < count; ++i)
      quantized[offset + i] = QuantizeWeight(weights[offset + i], by_lane[i], last_level);
  });
}

void QuantizeChannels(const AxisSplit& split, float last_level, const float* weights, float* scales,
                      int8_t* quantized) {
  if (split.outer * split.channels * split.inner == 0) {
    std::fill_n(scales, split.channels, 1.0f);
    return;
  }
  TileQuantizer quantizer(split, last_level);
  std::vector<float> inverse_scales(ChannelTile(split, 0).channels());
  // Both passes go over one tile before the next, so that the second often finds it in the cache.
  ForEachChannelTile(split, [&](const ChannelTile& tile) {
    quantizer.DeriveScales(tile, weights, scales + tile.first_channel(), inverse_scales.data());
    quantizer.Quantize(tile, weights, inverse_scales.data(), quantized);
  });
}

}  // namespace rung
