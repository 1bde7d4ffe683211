#pragma once

#include <rung/gpu/gpu_operation.h>

namespace rung {

// Adds a kernel that copies all of `from` to the start of `to`. Its size is a multiple of a vector's.
absl::Status PlanCopy(const DeviceInfo& device, const Launch& launch, const BufferRef& from,
                      const BufferRef& to, Plan& plan);

// The ceiling for streaming work: a plain copy that reads and writes `bytes` in all, rounded up to whole
// vectors.
absl::StatusOr<GPUOperation> CreateCopy(int64_t bytes);

}  // namespace rung
