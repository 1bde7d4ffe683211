#pragma once

#include <rung/backends/vulkan/context.h>
#include <rung/gpu/device.h>

namespace rung::vulkan {

// Puts the dispatches in command buffers, one for each submission, so that a replay only submits.
absl::StatusOr<std::unique_ptr<Recording>> RecordDispatches(std::shared_ptr<Context> context,
                                                            std::vector<Dispatch> dispatches);

}  // namespace rung::vulkan
