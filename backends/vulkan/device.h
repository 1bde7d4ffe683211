#pragma once

#include <rung/backends/vulkan/context.h>
#include <rung/gpu/device.h>

namespace rung::vulkan {

std::unique_ptr<Device> MakeDevice(std::shared_ptr<Context> context, const DeviceInfo& info);

}  // namespace rung::vulkan
