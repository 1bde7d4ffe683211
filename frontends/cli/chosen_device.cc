#include <rung/cli/chosen_device.h>

#include <cstdlib>

namespace rung::cli {
namespace {

std::string CacheFolder() {
  const std::string xdg(absl::NullSafeStringView(std::getenv("XDG_CACHE_HOME")));
  const std::string home(absl::NullSafeStringView(std::getenv("HOME")));
  return xdg.starts_with('/') ? xdg + "/rung" : home.starts_with('/') ? home + "/.cache/rung" : "";
}

}  // namespace

absl::StatusOr<std::unique_ptr<Runtime>> OpenChosenRuntime(const Arguments& arguments,
                                                           const std::optional<std::string>& cache_folder) {
  if (arguments.backend == "reference") return std::unique_ptr<Runtime>();
  DeviceOptions options = {.index = arguments.device};
  if (!arguments.backend.empty()) {
    RUNG_ASSIGN_OR_RETURN(options.backend, ParseBackend(arguments.backend));
  }
  return OpenRuntime(options, {.cache_folder = cache_folder.value_or(CacheFolder())});
}

}  // namespace rung::cli
