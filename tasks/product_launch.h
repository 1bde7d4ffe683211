#pragma once

#include <rung/gpu/launch.h>

#include <vector>

namespace rung {

// [rows, depth] times [depth, columns].
struct ProductSize {
  int64_t rows = 0;
  int64_t depth = 0;
  int64_t columns = 0;
};

// The launches worth trying for a product, the device's default first.
std::vector<Launch> ProductLaunches(const DeviceInfo& device, const ProductSize& size,
                                    bool sums_floats = false);

// Likewise for a convolution or a batch of products. Its depth is the words of one tap, or 0 if it is
// depthwise. `taps` counts those of all groups.
std::vector<Launch> WindowLaunches(const DeviceInfo& device, const ProductSize& size, bool sums_floats,
                                   int64_t taps = 1);

}  // namespace rung
