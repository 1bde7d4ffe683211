#pragma once

#include <rung/backends/opencl/api.h>
#include <rung/gpu/device.h>

namespace rung::opencl {

absl::StatusOr<std::unique_ptr<Device>> Open(const Api& api, cl_device_id device, const DeviceInfo& info);

}  // namespace rung::opencl
