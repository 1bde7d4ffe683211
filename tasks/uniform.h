#pragma once

#include <rung/codegen/kernel.h>
#include <rung/gpu/operation_def.h>
#include <rung/quant/multiplier.h>

#include <algorithm>
#include <optional>

// What the operations on uniformly quantized tensors share.

namespace rung {

struct Bounds {
  int32_t low;
  int32_t high;
};

// The bounds of a quantized output; one not given is its type's. `prefix` starts the attributes' names in
// errors.
absl::StatusOr<Bounds> OutputBounds(DataType type, std::optional<int32_t> low, std::optional<int32_t> high,
                                    const char* prefix);

absl::Status CheckDeclaredType(const char* name, std::optional<DataType> declared, const TensorDef& input);

I32 ClampTo(Kernel& k, I32 value, Bounds bounds);

// Usual zero points are small, and then kernels need no care for overflow.
inline bool IsSmall(int32_t zero_point) { return zero_point >= -(1 << 16) && zero_point <= 1 << 16; }
// Whether the host knows that of all of them.
bool AreSmall(const Operand& zero_points);

// Whether a scale that only the device sees is positive and finite. Denormals have been flushed.
Bool IsValidScale(F32 scale);
F32 ScaleOrNan(F32 scale);

// A quantized value less its zero point, saturating. As in TensorFlow, an int32 is first rounded to float32.
I32 Centered(I32 quantized, DataType type, I32 zero_point, bool zero_point_is_small);

namespace reference {

inline int32_t Saturate(int64_t value) {
  return static_cast<int32_t>(std::clamp<int64_t>(value, INT32_MIN, INT32_MAX));
}

inline int32_t Centered(int32_t quantized, int32_t zero_point) {
  return Saturate(int64_t{Saturate(static_cast<int64_t>(static_cast<float>(quantized)))} - zero_point);
}

inline int32_t Requantize(int32_t x, FixedPointMultiplier multiplier, int32_t zero_point, Bounds bounds) {
  const int64_t product = int64_t{x} * multiplier.mantissa + (int64_t{1} << (30 - multiplier.exponent));
  return std::clamp(Saturate(int64_t{Saturate(product >> (31 - multiplier.exponent))} + zero_point),
                    bounds.low, bounds.high);
}

// `row` times int8 weights less their zero points, of which there is one, or one for each column.
inline std::vector<int32_t> RowTimesWeights(const std::vector<int32_t>& row, const HostTensor& weights,
                                            const HostTensor& zero_points) {
  const auto* values = reinterpret_cast<const int8_t*>(weights.bytes().data());
  std::vector<int32_t> sums(weights.shape()[1]);
  std::vector<int32_t> offsets(sums.size());
  for (int64_t n = 0; n < std::ssize(sums); ++n) offsets[n] = zero_points.GetInt(n % zero_points.size());
  for (const int32_t x : row) {
    for (size_t n = 0; n < sums.size(); ++n) sums[n] += x * (*values++ - offsets[n]);
  }
  return sums;
}

}  // namespace reference
}  // namespace rung
