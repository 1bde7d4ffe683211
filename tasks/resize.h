#pragma once

#include <rung/tasks/bound_operation.h>

namespace rung {

// No side of a resize's input or output is longer.
inline constexpr int64_t kMaxResizedSide = 32768;

struct ResizeAttributes {
  int64_t height = 1;
  int64_t width = 1;
  bool align_corners = false;
  bool half_pixel_centers = false;
  // The output's. The input has this type too, except that uint8 values may come as float32, which is
  // quicker.
  DataType type = DataType::kFloat32;
};

// LiteRT's bilinear resize of [batch, height, width, channels]: float32 and uint8 in float32 with no fused
// multiply-add, and int8 with positions of 10 fraction bits. It refuses sizes at which those positions drift
// out of the image.
BoundOperation ResizeBilinear(const ResizeAttributes& attr);

}  // namespace rung
