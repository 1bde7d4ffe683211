#include <rung/gpu/launch.h>

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <bit>

namespace rung {
namespace {

Launch DefaultStreamingLaunch(const DeviceInfo& device, int element_bits) {
  // A CPU runs a group as a loop on one core, so it wants its widest vectors and few, long groups.
  if (device.is_software() && device.target.language == Language::kOpenCl) return {64, 16, 8, false};
  // On a GPU neighbours read neighbouring 16 bytes. Desktop memory needs a second load in flight; phones
  // have fewer registers.
  const int lanes = 128 / element_bits;
  const bool is_desktop = device.family == Family::kNvidia || device.family == Family::kAmd;
  return is_desktop ? Launch{256, lanes, 2} : Launch{128, lanes, 1};
}

}  // namespace

std::string Launch::ToString() const {
  return absl::StrCat("group ", group_size, ", lanes ", lanes, ", repeats ", repeats,
                      cooperative ? "" : ", solitary");
}

std::vector<Launch> StreamingLaunches(const DeviceInfo& device, int element_bits) {
  std::vector<Launch> launches;
  const auto add = [&](Launch launch) {
    launch.group_size =
        std::min<int>(launch.group_size, std::bit_floor<unsigned>(device.target.limits.group_size));
    launch.lanes = std::min(launch.lanes, 16);
    if (std::find(launches.begin(), launches.end(), launch) == launches.end()) launches.push_back(launch);
  };
  add(DefaultStreamingLaunch(device, element_bits));
  for (const Launch& launch : {Launch{128, 4, 1},
                               {256, 4, 1},
                               {256, 4, 2},
                               {128, 4, 4},
                               {256, 8, 2},
                               {256, 16, 1, false},
                               {64, 16, 2}}) {
    add(launch);
  }
  return launches;
}

}  // namespace rung
