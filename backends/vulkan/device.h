#pragma once

#include <rung/backends/vulkan/context.h>
#include <rung/gpu/device.h>

namespace rung::vulkan {

absl::StatusOr<std::unique_ptr<Device>> Open(const PhysicalDevice& physical, const DeviceInfo& info);

}  // namespace rung::vulkan
