#pragma once

#include <rung/gpu/gpu_operation.h>

namespace rung {

// The operation's plan, fitted to the device. Where a kernel has too many buffers or uniforms, its smallest
// inputs and its last uniforms share one buffer: constants are put there once, and tensors by a copy kernel.
absl::StatusOr<Plan> PlanWithinLimits(const GPUOperation& operation, const DeviceInfo& device,
                                      const Launch& launch);

}  // namespace rung
