#pragma once

#include <rung/gpu/runtime.h>

#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 120
#endif
#include <CL/cl.h>

// rung among a host's own OpenCL objects. See docs/embedding.md.

namespace rung::opencl {

// A runtime in the context and on the device of an in-order queue, which takes all its work. It retains both.
absl::StatusOr<std::unique_ptr<Runtime>> AdoptRuntime(cl_command_queue queue,
                                                      const RuntimeOptions& options = {});

// A tensor over `def.device_bytes()` of a buffer of that context, which it retains. Nothing is copied.
// `offset` is a multiple of the device's binding alignment.
absl::StatusOr<DeviceTensor> Wrap(Runtime& runtime, const TensorDef& def, cl_mem buffer, int64_t offset = 0);

// Starts the recording, behind all that the queue holds and the events `after`, and does not wait. The caller
// releases the event of its end. After a failure part of it may be in the queue.
absl::StatusOr<cl_event> Enqueue(Recording& recording, std::span<const cl_event> after = {});

}  // namespace rung::opencl
