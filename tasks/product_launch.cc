#include <rung/tasks/product_launch.h>

#include <rung/base/shape.h>
#include <rung/codegen/dot.h>

#include <algorithm>
#include <bit>

namespace rung {
namespace {

enum Schedule {
  // Each invocation streams its own operands through the cache.
  kStreamed,
  // The same, but neighbours have one row each and the same 32 columns.
  kRowEach,
  kShared,
};

struct FamilyDefaults {
  int group_size;
  // Of a streamed tile of integer sums.
  int rows;
  // The invocations that keep a device of the family busy.
  int64_t enough;
  // For integer products with many rows and results. All others are streamed.
  Schedule large_products;
};

// In the order of Family. The rows for GPUs follow published practice, not measurement.
constexpr FamilyDefaults kFamilies[] = {
    // CPU, through Vulkan: barriers are dear, and shared memory is the same cache. For OpenCL see
    // DefaultCpuLaunch.
    {128, 4, 1 << 12, kStreamed},
    // NVIDIA: about a hundred multiprocessors, with many registers and fast shared memory.
    {128, 8, 1 << 16, kShared},
    // AMD: the same, in groups of four 64-wide waves.
    {256, 8, 1 << 16, kShared},
    // Intel: fast shared memory too, but mostly small integrated GPUs with fewer registers for each lane.
    {128, 4, 1 << 14, kShared},
    // Adreno: a load is cheap when the whole wave asks for the same address, so the wave shares its weights.
    {128, 4, 1 << 12, kRowEach},
    // Mali: shared memory is only the cache, and more than 4 x 4 sums halve the threads in flight.
    {64, 4, 1 << 12, kStreamed},
    // PowerVR: few registers as on Mali, in waves of up to 128.
    {128, 4, 1 << 12, kStreamed},
    // Unknown: what asks least of registers and shared memory, in the largest group that Vulkan promises.
    {128, 4, 1 << 12, kStreamed},
};
static_assert(std::size(kFamilies) == static_cast<size_t>(Family::kUnknown) + 1);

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

// A group whose results are a square, or twice as wide as high.
Launch SharedLaunch(int group_size, int rows, int columns) {
  const int width = 1 << std::bit_width<unsigned>(group_size * rows * columns) / 2;
  return {.group_size = group_size,
          .tile = {rows, columns, std::min(width / columns, group_size), 1, false, true}};
}

// Sixteen sums fill half of AVX-512's registers. AVX2 has half as many of half the size, but for bytes a tall
// tile saves more in widening the weights than its spills cost.
Launch DefaultCpuLaunch(const Features& features, const ProductSize& size, bool sums_floats) {
  const bool is_tall = DotWidens(features) && !sums_floats;
  const int rows = PowerOfTwoUpTo(size.rows, is_tall ? 8 : 4);
  int columns = features.dot_vnni ? 64 : std::max(64 / rows, is_tall ? 32 : 16);
  if (sums_floats) columns = HasFewRegisters(features) && rows == 4 ? 16 : 32;
  // So many weights stay in the first cache while the rows pass.
  if (size.rows > rows && size.depth <= 1024) columns = std::min(columns, 32);
  // A wide tile is not worth more than an eighth of wasted columns.
  while (8 * RoundUp(size.columns, columns) > 9 * RoundUp(size.columns, 16)) columns /= 2;
  return CpuLaunch(rows, columns);
}

Launch DefaultLaunch(const DeviceInfo& device, const ProductSize& size, bool sums_floats, int largest_group) {
  const Features& features = device.target.features;
  if (device.is_software() && device.target.language == Language::kOpenCl)
    return DefaultCpuLaunch(features, size, sums_floats);
  const int64_t results = size.rows * size.columns;
  if (features.tiles_ptx && !sums_floats && size.rows > 8) {
    if (results >= 1 << 21) return MatrixLaunch(size, 8, 16);
    return MatrixLaunch(size, size.rows > 16 ? 4 : 2, results >= 1 << 19 ? 16 : 8,
                        results >= 1 << 18 ? 128 : 256);
  }
  const FamilyDefaults& family = kFamilies[static_cast<int>(device.family)];
  const int group_size = std::min(family.group_size, largest_group);
  if (!sums_floats && size.rows > 16 && results >= 2 * family.enough) {
    // A CPU driver only imitates cooperative matrices.
    const Schedule schedule = features.tiles_khr && !device.is_software() ? kShared : family.large_products;
    if (schedule == kShared && results >= 16 * family.enough && size.rows > 32)
      return SharedLaunch(std::min(128, largest_group), 8, 4);
    if (schedule == kShared)
      return SharedLaunch(std::min(std::max(64, device.target.matrix.subgroup_size), largest_group), 4, 4);
    if (schedule == kRowEach && size.columns >= 32)
      return {.group_size = group_size,
              .tile = {1, 32, group_size / PowerOfTwoUpTo(size.rows, group_size), 1}};
  }
  // K is split among neighbours until there are enough invocations.
  const int rows = PowerOfTwoUpTo(size.rows, sums_floats ? 4 : family.rows);
  const int64_t tiles = std::max<int64_t>(CeilDiv(size.rows, rows) * CeilDiv(size.columns, 4), 1);
  return GpuLaunch(size, group_size, rows, 4,
                   PowerOfTwoUpTo(std::min(family.enough / tiles, size.depth / 32), 64));
}

}  // namespace

std::vector<Launch> ProductLaunches(const DeviceInfo& device, const ProductSize& size, bool sums_floats) {
  const int largest_group = static_cast<int>(std::bit_floor<unsigned>(device.target.limits.group_size));
  const int usual_group = std::min(largest_group, 128);
  std::vector<Launch> launches = {DefaultLaunch(device, size, sums_floats, largest_group)};
  const auto add = [&](const Launch& launch) { AddOnce(launch, launches); };
  const Launch first = launches[0];
  if (first.tile.is_matrix) {
    for (const int rows : {2, 4, 8}) {
      for (const int columns : {4, 8, 16}) {
        for (const int group_size : {128, 256}) add(MatrixLaunch(size, rows, columns, group_size));
      }
    }
    return launches;
  }
  if (first.cooperative && !sums_floats && size.rows > 8) {
    add(SharedLaunch(std::min(largest_group, 64), 4, 4));
    add(SharedLaunch(std::min(largest_group, 256), 4, 4));
    add(SharedLaunch(usual_group, 8, 4));
    add(SharedLaunch(usual_group, 8, 8));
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

std::vector<Launch> WindowLaunches(const DeviceInfo& device, const ProductSize& size, bool sums_floats,
                                   int64_t taps) {
  std::vector<Launch> launches;
  const auto add = [&](const Launch& launch) { AddOnce(launch, launches); };
  if (device.is_software() && device.target.language == Language::kOpenCl) {
    // In dot products; finishing a result costs about 8, and a depthwise tap 1.
    const bool is_single = size.rows * size.columns <= 150000 / (std::max<int64_t>(size.depth, 1) * taps + 8);
    // Each tile is a program to compile, so the defaults keep to few.
    const auto add_tile = [&](int rows, int columns) {
      add({.repeats = 4, .cooperative = false, .tile = {rows, columns}, .is_single = is_single});
    };
    // Starting a small layer takes longer than running it, so its tile is the quickest to compile.
    const bool is_small =
        size.rows * std::max<int64_t>(size.depth, 4) * size.columns <= (size.rows < 3 ? 1 << 17 : 1 << 19);
    if (is_small && size.depth > 0) add_tile(size.rows < 3 ? 1 : 4, 16);
    if (size.rows < 3 && size.depth > 0) add_tile(1, 64);
    // Multiply-adds of floats leave no time to spill sums.
    if (sums_floats && size.depth > 0 && HasFewRegisters(device.target.features)) add_tile(4, 16);
    if (size.columns <= 16 || size.depth == 0) add_tile(8, 16);
    for (const auto& [rows, columns] : {std::pair(4, 32), {8, 32}, {4, 64}, {8, 16}, {4, 16}})
      add_tile(rows, columns);
    return launches;
  }
  const FamilyDefaults& family = kFamilies[static_cast<int>(device.family)];
  const int group_size =
      std::min<int>(family.group_size, std::bit_floor<unsigned>(device.target.limits.group_size));
  // Neighbours take neighbouring channels, which are adjacent in the weights and the output.
  const auto add_tile = [&](int most_rows, int columns) {
    const int rows = PowerOfTwoUpTo(size.rows, most_rows);
    const int64_t tiles = std::max<int64_t>(CeilDiv(size.rows, rows) * CeilDiv(size.columns, columns), 1);
    const int depth_split =
        device.is_software() ? 1 : PowerOfTwoUpTo(std::min(family.enough / tiles, size.depth / 16), 16);
    const int places = std::max(group_size / depth_split, 1);
    const int64_t vectors = CeilDiv(size.columns, columns);
    int across = PowerOfTwoUpTo(
        vectors, std::max(places / PowerOfTwoUpTo(CeilDiv(size.rows, rows), size.depth == 0 ? 2 : 8), 1));
    while (across > 2 && 8 * RoundUp(vectors, across) > 9 * vectors && size.rows * across > places * rows)
      across /= 2;
    add({.group_size = group_size,
         .tile = {rows, columns, device.is_software() && size.rows > 64 ? std::min(across, 2) : across,
                  depth_split}});
  };
  if (size.depth == 0) {
    const int64_t results = size.rows * size.columns;
    if (HasManyRegisters(device.family) && size.columns % 16 == 0 && results >= 8 * family.enough)
      add_tile(PowerOfTwoUpTo(results / (16 * family.enough) + 1, 4), 16);
    if (results < 16 * family.enough) add_tile(1, 4);
  }
  for (const auto& [rows, columns] : {std::pair(4, 4), {4, 8}, {8, 4}, {2, 4}, {2, 16}, {1, 16}})
    add_tile(rows, columns);
  return launches;
}

}  // namespace rung
