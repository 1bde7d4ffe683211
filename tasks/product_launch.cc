#include <rung/tasks/product_launch.h>

#include <rung/base/shape.h>

#include <algorithm>
#include <bit>

namespace rung {
namespace {

int PowerOfTwoUpTo(int64_t count, int limit) {
  return static_cast<int>(std::bit_ceil<uint64_t>(std::clamp<int64_t>(count, 1, limit)));
}

Launch CpuLaunch(int rows, int columns) {
  return {.group_size = 4, .cooperative = false, .tile = {rows, columns, 1, 1}};
}

// A group that is as square as the product allows, so that its invocations share what they load.
Launch GpuLaunch(const ProductSize& size, int group_size, int rows, int columns, int depth_split) {
  depth_split = std::min(depth_split, group_size * columns / 16);
  const int tiles = group_size / depth_split;
  const int down = std::min({PowerOfTwoUpTo(CeilDiv(size.rows, rows), 8), tiles * columns / 16,
                             1 << std::bit_width<unsigned>(tiles) / 2});
  return {.group_size = group_size, .tile = {rows, columns, tiles / down, depth_split}};
}

// Four teams, which split K until there are enough of them and otherwise stand two by two.
Launch MatrixLaunch(const ProductSize& size, int rows, int columns, int group_size = 128) {
  const int teams = group_size / 32;
  const int64_t tiles =
      std::max<int64_t>(CeilDiv(size.rows, 8 * rows) * CeilDiv(size.columns, 4 * columns), 1);
  const int depth_split = PowerOfTwoUpTo(std::min(1024 / tiles, size.depth / 256), teams);
  const int down = size.rows > 8 * rows && teams > depth_split ? 2 : 1;
  return {.group_size = group_size,
          .tile = {rows, columns, 4 * teams / depth_split / down, depth_split, true}};
}

Launch DefaultLaunch(const DeviceInfo& device, const ProductSize& size, bool sums_floats, int group_size) {
  if (device.is_software() && device.target.language == Language::kOpenCl) {
    // Sixteen sums fill half of AVX-512's registers. Other lowerings need the rest to widen bytes.
    const int rows = PowerOfTwoUpTo(size.rows, 4);
    const int widest = sums_floats ? (rows == 1 ? 64 : 32) : device.target.features.dot_vnni ? 64 : 64 / rows;
    return CpuLaunch(rows, std::max(PowerOfTwoUpTo(size.columns, widest), 16));
  }
  if (device.target.features.tiles_ptx && !sums_floats && size.rows > 8) {
    const int64_t results = size.rows * size.columns;
    if (results >= 1 << 21) return MatrixLaunch(size, 8, 16);
    return MatrixLaunch(size, size.rows > 16 ? 4 : 2, results >= 1 << 19 ? 16 : 8,
                        results >= 1 << 18 ? 128 : 256);
  }
  // The largest tile that leaves enough invocations, and then K is split among neighbours to make more.
  const bool is_desktop = device.family == Family::kNvidia || device.family == Family::kAmd;
  const int64_t enough = is_desktop ? 1 << 16 : 1 << 12;
  const int rows = PowerOfTwoUpTo(size.rows, is_desktop && !sums_floats ? 8 : 4);
  const int columns = rows == 8 && size.rows * size.columns >= 16 * enough ? 8 : 4;
  const int64_t tiles = std::max<int64_t>(CeilDiv(size.rows, rows) * CeilDiv(size.columns, columns), 1);
  return GpuLaunch(size, group_size, rows, columns,
                   PowerOfTwoUpTo(std::min(enough / tiles, size.depth / 32), 64));
}

}  // namespace

std::vector<Launch> ProductLaunches(const DeviceInfo& device, const ProductSize& size, bool sums_floats) {
  const int largest_group = static_cast<int>(std::bit_floor<unsigned>(device.target.limits.group_size));
  const int usual_group = std::min(largest_group, 128);
  std::vector<Launch> launches = {DefaultLaunch(device, size, sums_floats, usual_group)};
  const auto add = [&](const Launch& launch) {
    if (std::find(launches.begin(), launches.end(), launch) == launches.end()) launches.push_back(launch);
  };
  const Launch first = launches[0];
  if (first.tile.is_matrix) {
    for (const int rows : {2, 4, 8}) {
      for (const int columns : {4, 8, 16}) {
        for (const int group_size : {128, 256}) add(MatrixLaunch(size, rows, columns, group_size));
      }
    }
    return launches;
  }
  for (const int rows : {PowerOfTwoUpTo(size.rows, sums_floats ? 2 : 8), PowerOfTwoUpTo(size.rows, 4)}) {
    if (!first.cooperative) {
      for (const int columns : {16, 32, 64}) add(CpuLaunch(rows, std::min(columns, 256 / rows)));
      continue;
    }
    for (const int group_size : {usual_group, std::min(largest_group, 256)}) {
      for (const int columns : {4, 8}) {
        for (const int times : {1, 2, 4, 8})
          add(GpuLaunch(size, group_size, rows, columns, std::max(first.tile.depth_split * times / 2, 1)));
      }
    }
  }
  return launches;
}

}  // namespace rung
