#include <rung/quant/symmetric_weights.h>

#include <rung/quant/channel_tile.h>
#include <rung/quant/denormals.h>
#include <rung/quant/tile_quantizer.h>

namespace rung {
namespace {

constexpr float kLastLevel = 127;

absl::Status CheckSize(absl::string_view name, size_t size, const Shape& shape, int64_t needed) {
  if (size == static_cast<uint64_t>(needed)) return absl::OkStatus();
  return Invalid(name, " has ", size, " elements, but shape ", shape.ToString(), " needs ", needed);
}

absl::StatusOr<AxisSplit> CheckedSplit(std::span<const float> weights, const Shape& shape, int axis,
                                       std::span<int8_t> quantized) {
  if (axis < -1 || axis >= shape.rank()) {
    return Invalid("axis ", axis, " is neither -1 nor an axis of shape ", shape.ToString());
  }
  RUNG_RETURN_IF_ERROR(CheckSize("weights", weights.size(), shape, shape.elements()));
  RUNG_RETURN_IF_ERROR(CheckSize("quantized", quantized.size(), shape, shape.elements()));
  return shape.SplitAt(axis);
}

}  // namespace

absl::Status SymmetricPerChannelQuantization(std::span<const float> weights, const Shape& shape, int axis,
                                             std::span<float> scales, std::span<int8_t> quantized) {
  RUNG_ASSIGN_OR_RETURN(const AxisSplit split, CheckedSplit(weights, shape, axis, quantized));
  RUNG_RETURN_IF_ERROR(CheckSize("scales", scales.size(), shape, split.channels));
  QuantizeChannels(split, kLastLevel, weights.data(), scales.data(), quantized.data());
  return absl::OkStatus();
}

absl::Status SymmetricPerChannelQuantizeValues(std::span<const float> weights, const Shape& shape, int axis,
                                               std::span<const float> inverse_scales,
                                               std::span<int8_t> quantized) {
  RUNG_ASSIGN_OR_RETURN(const AxisSplit split, CheckedSplit(weights, shape, axis, quantized));
  RUNG_RETURN_IF_ERROR(CheckSize("inverse_scales", inverse_scales.size(), shape, split.channels));
  for (int64_t c = 0; c < split.channels; ++c) {
    if (!IsValidScale(inverse_scales[c])) {
      return Invalid("inverse_scales[", c, "] is ", inverse_scales[c],
                     ", but must be positive, finite and not denormal");
    }
  }
  if (weights.empty()) return absl::OkStatus();
  TileQuantizer quantizer(split, kLastLevel);
  ForEachChannelTile(split, [&](const ChannelTile& tile) {
    quantizer.Quantize(tile, weights.data(), &inverse_scales[tile.first_channel()], quantized.data());
  });
  return absl::OkStatus();
}

absl::StatusOr<float> SymmetricQuantizeTensor(std::span<const float> weights, const Shape& shape,
                                              std::span<int8_t> quantized) {
  if (shape.elements() == 0) return Invalid("shape ", shape.ToString(), " has no elements to quantize");
  float scale = 0;
  RUNG_RETURN_IF_ERROR(SymmetricPerChannelQuantization(weights, shape, -1, std::span(&scale, 1), quantized));
  return scale;
}

}  // namespace rung
