#pragma once

#include <rung/backends/opencl/api.h>
#include <rung/gpu/device.h>

namespace rung::opencl {

absl::StatusOr<std::unique_ptr<Device>> Open(const Api& api, cl_device_id device, const DeviceInfo& info);

// Works in the host's context and queue, which it retains.
absl::StatusOr<std::unique_ptr<Device>> Adopt(const Api& api, cl_device_id device, cl_context context,
                                              cl_command_queue queue, const DeviceInfo& info);

}  // namespace rung::opencl
