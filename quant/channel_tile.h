#pragma once

#include <rung/base/shape.h>

#include <algorithm>
#include <cstdint>

namespace rung {

// Some neighbouring channels of a tensor, cut into long contiguous stretches that all follow one pattern:
// a given position, or lane, belongs to the same channel in every stretch. So a loop over a stretch needs
// no index arithmetic and vectorizes, whichever the axis and however short a channel's runs are.
//
// The lanes hold run() elements of each channel in turn, and then again, up to lanes().
class ChannelTile {
 public:
  // As many channels as fit, from `first_channel` on; so no tile is wider than the first. The tensor is
  // not empty.
  ChannelTile(const AxisSplit& split, int64_t first_channel) : split_(split), first_channel_(first_channel) {
    const int64_t max_lanes = split.outer == 1 ? kCachedLanes : kStreamedLanes;
    channels_ = std::clamp<int64_t>(max_lanes / split.inner, 1, split.channels - first_channel);
    run_ = split.inner <= max_lanes ? split.inner : kCachedLanes;
    const int64_t turns = has_gaps() ? 1 : std::clamp<int64_t>(kCachedLanes / period(), 1, split.outer);
    lanes_ = turns * period();
  }

  int64_t first_channel() const { return first_channel_; }
  int64_t channels() const { return channels_; }
  int64_t run() const { return run_; }
  // The lanes that one turn through the channels takes.
  int64_t period() const { return channels_ * run_; }
  int64_t lanes() const { return lanes_; }

  // Where the first stretch lies in the tensor.
  int64_t offset() const { return first_channel_ * split_.inner; }
  // Whether each channel is just one run, so that the tile is the period() elements from offset() on.
  bool is_one_turn() const { return split_.outer == 1 && run_ == split_.inner; }

  // Calls visit(offset in the tensor, count) for each stretch. The count is at most lanes().
  template <typename Visit>
  void ForEachStretch(Visit visit) const {
    const int64_t row = split_.channels * split_.inner;
    const int64_t end = split_.outer * row;
    const int64_t contiguous = has_gaps() ? channels_ * split_.inner : end;
    for (int64_t start = offset(); start < end; start += std::max(row, contiguous)) {
      for (int64_t i = 0; i < contiguous; i += lanes_) visit(start + i, std::min(lanes_, contiguous - i));
    }
  }

 private:
  // Small enough to stay in the first-level cache, and for the prefetcher to run ahead into the next tile.
  static constexpr int64_t kCachedLanes = 512;
  // A tile that skips from row to row restarts the prefetcher each time, so it is wide and skips seldom.
  static constexpr int64_t kStreamedLanes = 65536;

  // Without other channels in between, a stretch can go on through several rows.
  bool has_gaps() const { return channels_ < split_.channels; }

  AxisSplit split_;
  int64_t first_channel_;
  int64_t channels_;
  int64_t run_;
  int64_t lanes_;
};

// Calls visit(tile) for tiles that cover each channel once.
template <typename Visit>
void ForEachChannelTile(const AxisSplit& split, Visit visit) {
  for (int64_t channel = 0; channel < split.channels;) {
    const ChannelTile tile(split, channel);
    visit(tile);
    channel += tile.channels();
  }
}

}  // namespace rung
