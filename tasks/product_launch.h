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

}  // namespace rung
