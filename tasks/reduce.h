#pragma once

#include <rung/tasks/bound_operation.h>

// Reductions along the middle axis of a tensor [outer, length, inner]. A long one is done in stages.

namespace rung {

enum class ReduceKind {
  // Integers give a wrapping int32.
  kSum,
  // These keep the type, and pass over NaN; nothing but NaN gives an infinity.
  kMax,
  kMin,
  // From 8 bits to an int32 key for IndexOfKey. The greatest key, also of several stages, is that of the
  // first greatest, or first least, element.
  kKeyOfMax,
  kKeyOfMin,
};

// A key holds the index in this many bits.
inline constexpr int kKeyIndexBits = 22;
// Several such loops stay within kMostTurns.
inline constexpr int64_t kMaxLoopLength = 8192;

struct ReduceAttributes {
  ReduceKind kind = ReduceKind::kSum;
  // The output is [outer, ceil(length / chunk), inner]. A multiple of 16, up to kMaxLoopLength.
  int64_t chunk = 16;
  // Adds floats one by one, which is exact but slow.
  bool in_order = false;
};

BoundOperation Reduce(const ReduceAttributes& attr);

// The int32 index in each key. With `as_int64` the output has one more axis, of 2: the index and 0.
BoundOperation IndexOfKey(bool as_int64);

}  // namespace rung
