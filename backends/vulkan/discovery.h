#pragma once

#include <rung/backends/devices.h>

namespace rung::vulkan {

// The devices with Vulkan 1.1 and a compute queue; at least one, or an error.
absl::StatusOr<std::vector<AvailableDevice>> Discover();

}  // namespace rung::vulkan
