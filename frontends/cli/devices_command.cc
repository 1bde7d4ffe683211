#include <rung/backends/devices.h>
#include <rung/cli/commands.h>
#include <rung/cli/json_output.h>

#include <cstdio>

namespace rung::cli {

absl::Status ListDevicesCommand(const Arguments& arguments) {
  RUNG_ASSIGN_OR_RETURN(const Profile profile, ProfileFromEnvironment());
  const absl::StatusOr<std::vector<AvailableDevice>> preferred = ListDefaultDevices();
  RUNG_RETURN_IF_ERROR(preferred.status());
  Json list = Json::array();
  for (const Backend backend : {Backend::kOpenCl, Backend::kVulkan}) {
    const absl::StatusOr<std::vector<AvailableDevice>> devices = ListDevices(backend);
    if (!devices.ok()) std::cerr << "rung: " << devices.status().message() << "\n";
    for (int index = 0; devices.ok() && index < std::ssize(*devices); ++index) {
      const DeviceInfo info = Posing((*devices)[index].info, profile);
      const bool is_default = index == 0 && backend == BackendOf(preferred->front().info);
      if (!arguments.json) {
        std::printf("%s %d: %s%s\n    %s; %s\n", NameOf(backend), index, info.name.c_str(),
                    is_default ? " (default)" : "",
                    info.is_software() ? "CPU driver" : absl::StrCat(NameOf(info.family), " GPU").c_str(),
                    info.driver.c_str());
      }
      list.push_back({{"backend", NameOf(backend)},
                      {"index", index},
                      {"name", info.name},
                      {"driver", info.driver},
                      {"family", NameOf(info.family)},
                      {"software", info.is_software()},
                      {"default", is_default},
                      {"unified_memory", info.unified_memory},
                      {"max_allocation_bytes", info.max_allocation_bytes},
                      {"max_group_size", info.target.limits.group_size}});
    }
  }
  if (arguments.json) PrintJson(list);
  return absl::OkStatus();
}

}  // namespace rung::cli
