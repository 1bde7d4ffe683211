#pragma once

#include <rung/backends/opencl/api.h>
#include <rung/gpu/device.h>

#include <map>

// What a device, its programs and its recordings share.

namespace rung::opencl {

struct Context {
  Api api;
  cl_device_id device;
  Owned<cl_context> context;
  Owned<cl_command_queue> queue;
  // Profiling slows every command on some drivers, so timed runs have a queue of their own.
  Owned<cl_command_queue> timed_queue;
};

struct ClBuffer final : Buffer {
  ClBuffer(Owned<cl_mem> handle, int64_t size) : memory(std::move(handle)), bytes(size) {}

  Owned<cl_mem> memory;
  int64_t bytes;
  cl_mem_flags flags = CL_MEM_READ_WRITE;
  // By offset and size. They last as long as the buffer: PoCL 7.1 can abort if one is freed before it.
  std::map<std::pair<int64_t, int64_t>, Owned<cl_mem>> parts;
};

inline cl_mem MemoryOf(Buffer& buffer) { return static_cast<ClBuffer&>(buffer).memory.get(); }

// Waits also after a failure, so that nothing is left running.
inline absl::Status Finish(const Api& api, cl_command_queue queue, absl::Status enqueued) {
  const cl_int code = api.Finish(queue);
  // If the wait itself lacked memory, copies may still be using the caller's arrays.
  if (code != CL_SUCCESS) api.Finish(queue);
  enqueued.Update(Check(code, "clFinish"));
  return enqueued;
}

}  // namespace rung::opencl
