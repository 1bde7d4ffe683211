#pragma once

#include <rung/backends/devices.h>
#include <rung/cli/commands.h>

namespace rung::cli {

// Null for the reference back end. By default, programs are cached under XDG_CACHE_HOME.
absl::StatusOr<std::unique_ptr<Runtime>> OpenChosenRuntime(
    const Arguments& arguments, const std::optional<std::string>& cache_folder = std::nullopt);

}  // namespace rung::cli
