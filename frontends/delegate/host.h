#pragma once

#include <rung/delegate/rung_delegate.h>
#include <rung/gpu/runtime.h>

// From the untyped handles of rung_delegate.h to the back ends that are in this build.

namespace rung::delegate {

absl::StatusOr<std::unique_ptr<Runtime>> AdoptOpenCl(void* queue, const RuntimeOptions& options);
absl::StatusOr<std::unique_ptr<Runtime>> AdoptVulkan(const RungVulkanHost* host,
                                                     const RuntimeOptions& options);

// The whole words among those bytes of a buffer, as a vector of uint8.
absl::StatusOr<DeviceTensor> WrapBytes(Runtime& runtime, uint64_t buffer, int64_t offset, int64_t bytes);

}  // namespace rung::delegate
