#pragma once

#include <rung/litert/node.h>
#include <rung/tasks/convolution.h>
#include <rung/tasks/rescale.h>

#include <functional>

// What the convolutions and FULLY_CONNECTED have in common once their geometry is known.

namespace rung::litert {

// A convolution of one of a node's inputs with the next, in the terms of tasks/convolution.h.
struct ConvolutionPlan {
  int image = 0;
  int weights = 1;
  int bias = 2;
  // How the image is seen: [batch, height, width, channels].
  std::vector<int64_t> image_dims;
  // How the weights are seen, and the axis that their scales go along in the node's own tensor.
  std::vector<int64_t> weight_dims;
  int scale_axis = 0;
  ConvolutionAttributes attr;
  RescaleAttributes::Rounding rounding = RescaleAttributes::Rounding::kTwice;
  // For a float image and int8 weights: how many stretches of the image are quantized each on its own, and
  // how.
  int64_t stretches = 1;
  bool is_asymmetric = false;
  // If set, the filters stand `copies` times over, and the weights are rearranged: this gives the node's own
  // tap for a copy, a row and a column, or -1 for zeros. `own_taps` is how many the node has.
  std::function<int64_t(int64_t copy, int64_t row, int64_t column)> tap_of;
  int64_t copies = 1;
  int64_t own_taps = 0;
};

// The finished results, [batch, rows, columns, copies * filters], of int8, uint8, float or hybrid operands.
LayerOr Convolve(const Node& node, const ConvolutionPlan& plan);

}  // namespace rung::litert
