#pragma once

#include <rung/base/status.h>

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <memory>
#include <string>
#include <type_traits>

// clang-format off
#define RUNG_OPENCL_FUNCTIONS(X)                                                                        \
  X(GetPlatformIDs) X(GetPlatformInfo) X(GetDeviceIDs) X(GetDeviceInfo)                                 \
  X(CreateContext) X(ReleaseContext) X(CreateCommandQueue) X(ReleaseCommandQueue) X(Finish) X(Flush)    \
  X(CreateBuffer) X(CreateSubBuffer) X(ReleaseMemObject) X(EnqueueWriteBuffer) X(EnqueueReadBuffer)     \
  X(CreateProgramWithSource) X(CreateProgramWithBinary) X(BuildProgram) X(GetProgramBuildInfo)          \
  X(GetProgramInfo) X(ReleaseProgram) X(CreateKernel) X(GetKernelWorkGroupInfo) X(SetKernelArg)         \
  X(ReleaseKernel) X(EnqueueNDRangeKernel) X(GetEventProfilingInfo) X(ReleaseEvent)                     \
  X(GetCommandQueueInfo) X(GetMemObjectInfo) X(RetainContext) X(RetainCommandQueue) X(RetainMemObject)  \
  X(EnqueueBarrierWithWaitList) X(EnqueueMarkerWithWaitList)
// clang-format on

namespace rung::opencl {

// The functions of the ICD loader, without their "cl".
struct Api {
  // From the first library that has them all and a platform.
  static absl::StatusOr<Api> Load();

#define RUNG_DECLARE(name) decltype(&cl##name) name = nullptr;  // NOLINT(bugprone-macro-parentheses)
  RUNG_OPENCL_FUNCTIONS(RUNG_DECLARE)
#undef RUNG_DECLARE
};

// An error that names the call and the code, unless `code` is CL_SUCCESS.
absl::Status Check(cl_int code, const char* call);

template <typename Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, cl_int(CL_API_CALL*)(Handle)>;

// Calls one of the clCreate functions, whose last parameter receives the error.
template <typename Handle, typename Function, typename... Arguments>
absl::StatusOr<Owned<Handle>> Create(const char* call, Function create, cl_int(CL_API_CALL* release)(Handle),
                                     Arguments... arguments) {
  cl_int code = CL_SUCCESS;
  Owned<Handle> handle(create(arguments..., &code), release);
  RUNG_RETURN_IF_ERROR(Check(code, call));
  return handle;
}

// Takes a reference of its own to an object of the host's.
template <typename Handle>
absl::StatusOr<Owned<Handle>> Retain(const char* call, cl_int(CL_API_CALL* retain)(Handle),
                                     cl_int(CL_API_CALL* release)(Handle), Handle handle) {
  RUNG_RETURN_IF_ERROR(Check(retain(handle), call));
  return Owned<Handle>(handle, release);
}

// Wraps one of the clGet...Info functions, to keep its first failure in `status`.
template <typename Function>
auto Noting(absl::Status& status, const char* call, Function query) {
  return [&status, call, query](auto... arguments) {
    const cl_int code = query(arguments...);
    // That is how a driver declines a question that is deprecated or optional.
    if (code != CL_INVALID_VALUE) status.Update(Check(code, call));
    return code;
  };
}

// Calls one of the clGet...Info functions for text, which is empty if the driver has none.
template <typename Function, typename... Arguments>
std::string QueryText(Function query, Arguments... arguments) {
  size_t size = 0;
  if (query(arguments..., 0, nullptr, &size) != CL_SUCCESS) return "";
  std::string text(size, '\0');
  query(arguments..., size, text.data(), nullptr);
  return text.substr(0, text.find('\0'));
}

// The same for a number, which is 0 if the driver has none.
template <typename T, typename Function, typename... Arguments>
T Query(Function query, Arguments... arguments) {
  T value = {};
  query(arguments..., sizeof(value), &value, nullptr);  // NOLINT(bugprone-sizeof-expression)
  return value;
}

}  // namespace rung::opencl
