#include <rung/backends/opencl/api.h>

#include <rung/backends/shared_library.h>

namespace rung::opencl {

absl::StatusOr<Api> Api::Load() {
  // One that is linked or preloaded, as by the oclgrind command, is the one that the process means to use.
  const SharedLibrary present = SharedLibrary::AlreadyLoaded();
  RUNG_ASSIGN_OR_RETURN(
      const SharedLibrary library,
      present.Has("clGetPlatformIDs") ? present : SharedLibrary::Open({"libOpenCL.so.1", "libOpenCL.so"}));
  Api api;
#define RUNG_FIND(name) RUNG_RETURN_IF_ERROR(library.Find("cl" #name, api.name));
  RUNG_OPENCL_FUNCTIONS(RUNG_FIND)
#undef RUNG_FIND
  return api;
}

absl::Status Check(cl_int code, const char* call) {
  switch (code) {
    case CL_SUCCESS:
      return absl::OkStatus();
    case CL_MEM_OBJECT_ALLOCATION_FAILURE:
    case CL_INVALID_BUFFER_SIZE:
      return OverLimit(call, " failed: the device is out of memory (OpenCL error ", code, ")");
    case CL_OUT_OF_RESOURCES:
      return OverLimit(call, " failed: the device is out of resources or was lost (OpenCL error ", code, ")");
    case CL_OUT_OF_HOST_MEMORY:
      return OverLimit(call, " failed: the host is out of memory (OpenCL error ", code, ")");
    default:
      return absl::InternalError(absl::StrCat(call, " failed with OpenCL error ", code));
  }
}

}  // namespace rung::opencl
