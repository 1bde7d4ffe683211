#include <rung/gpu/launch.h>

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <bit>

namespace rung {
namespace {

Launch DefaultStreamingLaunch(const DeviceInfo& device, const Stream& stream) {
  const bool is_narrow = stream.element_bits < 32;
  // A CPU runs a group as a loop on one core, in its widest vectors. Where it is bound by instructions,
  // looking parameters up once for many vectors saves the most.
  if (device.is_software() && device.target.language == Language::kOpenCl) {
    return is_narrow || stream.has_lane_parameters ? Launch{16, 16, 16, false} : Launch{64, 16, 4, false};
  }
  // lavapipe is bound by instructions throughout, and has fewest for each element in wide vectors.
  if (device.is_software()) return stream.has_lane_parameters ? Launch{128, 8, 4} : Launch{128, 16, 2};
  // On a GPU neighbours read neighbouring 16 bytes, be they data or parameters. Desktop memory needs a second
  // load in flight; phones have fewer registers.
  const bool is_desktop = device.family == Family::kNvidia || device.family == Family::kAmd;
  const int group_size = is_desktop ? 256 : 128;
  if (is_narrow && stream.has_lane_parameters) return {group_size, 4, 4};
  return {group_size, 128 / stream.element_bits, is_desktop ? 2 : 1};
}

}  // namespace

std::string Launch::ToString() const {
  std::string text = absl::StrCat("group ", group_size, ", lanes ", lanes, ", repeats ", repeats);
  if (tile != Tile()) {
    absl::StrAppend(&text, tile.is_matrix ? ", matrix" : "", tile.is_shared ? ", shared" : "", ", tile ",
                    tile.rows, "x", tile.columns, ", ", tile.across, " across, K in ", tile.depth_split);
  }
  return absl::StrCat(text, cooperative ? "" : ", solitary", is_single ? ", single" : "");
}

int64_t StretchOf(const Launch& launch, int64_t count, int64_t most) {
  return launch.is_single ? std::max<int64_t>(count, 1) : std::clamp<int64_t>(count / 16, 1, most);
}

void AddOnce(const Launch& launch, std::vector<Launch>& launches) {
  if (std::find(launches.begin(), launches.end(), launch) == launches.end()) launches.push_back(launch);
}

std::vector<Launch> StreamingLaunches(const DeviceInfo& device, const Stream& stream) {
  std::vector<Launch> launches;
  const auto add = [&](Launch launch) {
    launch.group_size =
        std::min<int>(launch.group_size, std::bit_floor<unsigned>(device.target.limits.group_size));
    launch.lanes = std::min(launch.lanes, 16);
    AddOnce(launch, launches);
  };
  add(DefaultStreamingLaunch(device, stream));
  for (const Launch& launch : {Launch{128, 4, 1},
                               {256, 4, 1},
                               {256, 4, 2},
                               {128, 4, 4},
                               {256, 8, 2},
                               {256, 16, 1},
                               {256, 16, 1, false},
                               {64, 16, 2}}) {
    add(launch);
  }
  return launches;
}

}  // namespace rung
