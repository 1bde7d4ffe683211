#pragma once

#include <rung/base/shape.h>

#include <span>
#include <string>
#include <vector>

namespace rung::litert {

struct QuantizeOptions {
  // One scale for each tensor, even where LiteRT could take one for each output channel.
  bool per_tensor = false;
};

// What became of one buffer of float32 weights. Of the tensors that share it, the first is named.
struct WeightsReport {
  int subgraph = 0;
  int tensor = 0;
  std::string name;
  Shape shape;
  // Why they stay float32. Empty if they are now int8.
  std::string kept_because;
  // How many different scales there may be.
  int64_t scales = 0;
  int64_t bytes_before = 0;
  // With the scales and zero points.
  int64_t bytes_after = 0;
  // Of the dequantized weights: the greatest difference, and the root mean square of the differences as a
  // share of that of the weights.
  double max_error = 0;
  double relative_error = 0;
};

struct QuantizedModel {
  std::string file;
  std::vector<WeightsReport> weights;
};

// Turns the float32 weights of CONV_2D, DEPTHWISE_CONV_2D, FULLY_CONNECTED and BATCH_MATMUL in a .tflite file
// into symmetric int8, which LiteRT runs with its dynamic-range kernels. All else in the file stays as it is,
// or the file is refused. `bytes` is aligned to 4.
absl::StatusOr<QuantizedModel> QuantizeModel(std::span<const std::byte> bytes,
                                             const QuantizeOptions& options = {});

}  // namespace rung::litert
