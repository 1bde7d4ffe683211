#pragma once

#include <rung/base/shape.h>
#include <rung/base/status.h>

#include <cstdint>
#include <span>

// Quantizes row-major float weights to int8 with a zero point of 0, as TensorFlow Lite does.
//
// A weight becomes weight * inverse scale, clamped to [-127, 127] and rounded with ties away from zero.
// NaN and denormals become 0. `weights` and `quantized` hold shape.elements() each, and no two spans
// overlap. `axis` is below the rank; -1 makes the whole tensor one channel. A refused call writes nothing.

namespace rung {

// With h the greatest finite magnitude in a channel, its entry of `scales` becomes h / 127, and its inverse
// scale is 127 / h. Where h / 127 is zero or denormal, both are 1.
absl::Status SymmetricPerChannelQuantization(std::span<const float> weights, const Shape& shape, int axis,
                                             std::span<float> scales, std::span<int8_t> quantized);

// Uses the caller's inverse scale for each channel. Refuses one that fails IsValidScale.
absl::Status SymmetricPerChannelQuantizeValues(std::span<const float> weights, const Shape& shape, int axis,
                                               std::span<const float> inverse_scales,
                                               std::span<int8_t> quantized);

// Quantizes the tensor as one channel and returns its scale. Refuses an empty tensor.
absl::StatusOr<float> SymmetricQuantizeTensor(std::span<const float> weights, const Shape& shape,
                                              std::span<int8_t> quantized);

}  // namespace rung
