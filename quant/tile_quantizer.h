#pragma once

#include <rung/base/shape.h>
#include <rung/quant/channel_tile.h>

#include <cstdint>
#include <vector>

namespace rung {

// The vectorized loops behind symmetric_weights.h and block_weights.h, which check their arguments. `weights`
// and `quantized` are whole tensors; the other arrays have an entry for each channel of the tile.
class TileQuantizer {
 public:
  // Serves every tile of a tensor that is split so, with levels from -last_level to last_level.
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

// Derives a scale for each channel of a whole tensor, which may be empty, and quantizes by it.
void QuantizeChannels(const AxisSplit& split, float last_level, const float* weights, float* scales,
                      int8_t* quantized);

}  // namespace rung
