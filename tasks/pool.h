#pragma once

#include <rung/tasks/bound_operation.h>

// Pooling of a float32, int8 or uint8 tensor [batch, height, width, channels]. Padding cells do not count.

namespace rung {

// Along one axis. Every window has a cell inside the image.
struct PoolWindow {
  int64_t size = 1;
  int64_t stride = 1;
  // The padding before the first window, and the number of windows.
  int64_t before = 0;
  int64_t count = 1;
};

struct PoolAttributes {
  // Integer averages are rounded with halves away from zero; floats are added row by row. A maximum passes
  // over NaN.
  bool is_average = false;
  PoolWindow rows;
  PoolWindow columns;
};

// At most kMaxLoopLength cells of a window may lie inside the image.
BoundOperation Pool(const PoolAttributes& attr);

// The last step of such an average, from an int32 sum of `count` values of the type `output`.
BoundOperation AverageOfSum(int32_t count, DataType output);

}  // namespace rung
