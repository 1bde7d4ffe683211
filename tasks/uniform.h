#pragma once

#include <rung/codegen/kernel.h>
#include <rung/gpu/operation_def.h>

#include <algorithm>
#include <optional>

// What UniformQuantize, UniformDequantize and UniformRequantize share.

namespace rung {

struct Bounds {
  int32_t low;
  int32_t high;
};

// The bounds of a quantized output; one not given is its type's. `prefix` starts the attributes' names in
// errors.
absl::StatusOr<Bounds> OutputBounds(DataType type, std::optional<int32_t> low, std::optional<int32_t> high,
                                    const char* prefix);

absl::Status CheckDeclaredType(std::optional<DataType> declared, const TensorDef& input);

I32 ClampTo(Kernel& k, I32 value, Bounds bounds);

// Usual zero points are small, and then kernels need no care for overflow.
inline bool IsSmall(int32_t zero_point) { return zero_point >= -(1 << 16) && zero_point <= 1 << 16; }
// Whether the host knows that of all of them.
bool AreSmall(const Operand& zero_points);

// Whether a scale that only the device sees is positive and finite. Denormals have been flushed.
Bool IsValidScale(F32 scale);

// A quantized value less its zero point, saturating. As in TensorFlow, an int32 is first rounded to float32.
I32 Centered(I32 quantized, DataType type, I32 zero_point, bool zero_point_is_small);

namespace reference {

inline int32_t Saturate(int64_t value) {
  return static_cast<int32_t>(std::clamp<int64_t>(value, INT32_MIN, INT32_MAX));
}

inline int32_t Centered(int32_t quantized, int32_t zero_point) {
  return Saturate(int64_t{Saturate(static_cast<int64_t>(static_cast<float>(quantized)))} - zero_point);
}

}  // namespace reference
}  // namespace rung
