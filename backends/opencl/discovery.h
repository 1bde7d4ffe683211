#pragma once

#include <rung/backends/devices.h>

namespace rung::opencl {

// The devices that can compile OpenCL C 1.2; at least one, or an error.
absl::StatusOr<std::vector<AvailableDevice>> Discover();

}  // namespace rung::opencl
