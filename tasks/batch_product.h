#pragma once

#include <rung/tasks/bound_operation.h>

namespace rung {

struct BatchProductAttributes {
  int32_t left_zero_point = 0;
  int32_t right_zero_point = 0;
};

// [..., M, K] times [..., K, N], where the leading axes broadcast and neither input need be a constant. Bytes
// less their zero points give int32. Float32 products are rounded and added in order, so it is exact too. K
// is at most kMaxLoopLength, and for bytes a multiple of 4. Other layers fuse with it as its epilogue.
BoundOperation BatchProduct(const BatchProductAttributes& attr = {});

}  // namespace rung
