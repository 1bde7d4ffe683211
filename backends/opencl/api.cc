#include <rung/backends/opencl/api.h>

#include <rung/backends/shared_library.h>

namespace rung::opencl {
namespace {

// The ICD loader, by its names on Linux and Android; a Pixel's wrapper; and Mali's drivers themselves.
constexpr const char* kLibraries[] = {"libOpenCL.so.1", "libOpenCL.so", "libOpenCL-pixel.so",
                                      "libGLES_mali.so", "libmali.so"};

// A Pixel's wrapper must be switched on, and then hands out the functions that it does not export.
absl::StatusOr<Api> FindFunctions(const SharedLibrary& library) {
  void (*enable)() = nullptr;
  void* (*hand_out)(const char*) = nullptr;
  const bool is_wrapper =
      library.Find("enableOpenCL", enable).ok() && library.Find("loadOpenCLPointer", hand_out).ok();
  if (is_wrapper) enable();
  Api api;
#define RUNG_FIND(name)                                                                  \
  if (is_wrapper) api.name = reinterpret_cast<decltype(api.name)>(hand_out("cl" #name)); \
  if (api.name == nullptr) RUNG_RETURN_IF_ERROR(library.Find("cl" #name, api.name));
  RUNG_OPENCL_FUNCTIONS(RUNG_FIND)
#undef RUNG_FIND
  cl_uint platforms = 0;
  const cl_int code = api.GetPlatformIDs(0, nullptr, &platforms);
  if (code == CL_OUT_OF_HOST_MEMORY) return Check(code, "clGetPlatformIDs");
  if (code == CL_SUCCESS && platforms > 0) return api;
  return absl::UnavailableError("the loader found no driver; install your GPU's, or PoCL to run on the CPU");
}

}  // namespace

absl::StatusOr<Api> Api::Load() {
  // One that is linked or preloaded, as by the oclgrind command, is the one that the process means to use.
  const SharedLibrary present = SharedLibrary::AlreadyLoaded();
  if (present.Has("clGetPlatformIDs")) return FindFunctions(present);
  std::string unopened;
  // Why the first library that opens is of no use says more than why the others do not open.
  absl::Status useless;
  for (const char* name : kLibraries) {
    const absl::StatusOr<SharedLibrary> library = SharedLibrary::OpenVendors(name);
    if (library.ok()) {
      absl::StatusOr<Api> api = FindFunctions(*library);
      if (api.ok()) return api;
      useless.Update(WithContext(name, api.status()));
    } else {
      absl::StrAppend(&unopened, unopened.empty() ? "" : "; ", library.status().message());
    }
  }
  RUNG_RETURN_IF_ERROR(useless);
  return absl::UnavailableError(absl::StrCat("no loader is installed (", unopened, ")"));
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
