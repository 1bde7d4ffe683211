#pragma once

#include <rung/base/shape.h>
#include <rung/quant/channel_tile.h>

#include <cstdint>
#include <vector>

namespace rung {

// The vectorized loops behind symmetric_weights.h, which checks their arguments. `weights` and `quantized`
// are whole tensors; the other arrays have an entry for each channel of the tile.
class TileQuantizer {
 public:
  // Serves every tile of a tensor that is split so, with levels from -last_level to last_level. That is an
  // argument because GCC clamps to a variable in one instruction, but to a constant in four.
  TileQuantizer(const AxisSplit& split, float last_level);

  void DeriveScales(const ChannelTile& tile, const float* weights, float* scales, float* inverse_scales);
  void Quantize(const ChannelTile& tile, const float* weights, const float* inverse_scales,
                int8_t* quantized);

 private:
  // One run for each channel, holding that channel's greatest finite magnitude somewhere. Long runs may
  // be the weights themselves.
  const float* FoldToOneTurn(const ChannelTile& tile, const float* weights);

  float last_level_;
  std::vector<float> by_lane_;
};

}  // namespace rung
