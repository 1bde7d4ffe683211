#pragma once

#include <rung/gpu/gpu_operation.h>

// The least and greatest element of each channel, found on the device. NaN is left out.

namespace rung {

// Float elements, seen from an axis.
struct RangeSource {
  BufferRef buffer;
  DataType type;
  AxisSplit split;
};

struct KernelRange {
  F32 least;
  F32 greatest;
};

// Adds kernels that shrink `source` to one with the same ranges and few elements in each channel. Each
// kernel writes the least and greatest of what it read as elements of the next source.
absl::StatusOr<RangeSource> PlanRangeReduction(RangeSource source, const DeviceInfo& device,
                                               const Launch& launch, Plan& plan);

// One channel's range, by a plain loop over such a source, which becomes the kernel's next input.
KernelRange FinishRange(Kernel& k, const RangeSource& source, U32 channel);

}  // namespace rung
