#pragma once

#include <rung/tasks/bound_operation.h>

namespace rung {

// How a filter moves along one axis of an image.
struct WindowAxis {
  int64_t stride = 1;
  int64_t dilation = 1;
  // The cells of padding before the first position, and the number of positions.
  int64_t before = 0;
  int64_t count = 1;
};

struct ConvolutionAttributes {
  WindowAxis rows;
  WindowAxis columns;
  bool is_depthwise = false;
  // Each fits its tensor's type.
  int32_t input_zero_point = 0;
  int32_t weight_zero_point = 0;
};

// The sums of a convolution, [batch, rows.count, columns.count, N], to which padding adds nothing. Other
// layers fuse with it as its epilogue. Inputs:
//
//   image:   [batch, height, width, C]
//   weights: [N, h, w, C / groups], or if depthwise [1, h, w, C] with N = C
//   bias:    [N]
//
// With an int8 or uint8 image and weights, less their zero points, the bias and the sums are int32, and wrap.
// Weights and bias must then be constants, and the channels and the filters of each group multiples of 4.
// Otherwise all are float32, and the sums are within the error bound.
BoundOperation Convolution(const ConvolutionAttributes& attr);

}  // namespace rung
