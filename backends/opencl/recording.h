#pragma once

#include <rung/backends/opencl/context.h>

namespace rung::opencl {

absl::StatusOr<std::unique_ptr<Recording>> RecordDispatches(std::shared_ptr<Context> context,
                                                            std::vector<Dispatch> dispatches);

// Puts such a recording in its context's queue, and neither flushes nor waits.
absl::Status EnqueueDispatches(Recording& recording);

}  // namespace rung::opencl
