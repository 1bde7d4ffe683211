#include <rung/backends/opencl/discovery.h>

#include <rung/backends/opencl/device.h>

#include <absl/strings/match.h>

#include <algorithm>

namespace rung::opencl {
namespace {

class DeviceQuery {
 public:
  DeviceQuery(const Api& api, cl_device_id device) : api_(api), device_(device) {}

  std::string Text(cl_device_info what) const { return QueryText(api_.GetDeviceInfo, device_, what); }
  template <typename T>
  T Get(cl_device_info what) const {
    return Query<T>(api_.GetDeviceInfo, device_, what);
  }

 private:
  const Api& api_;
  cl_device_id device_;
};

bool IsUsable(const DeviceQuery& device) {
  const std::string version = device.Text(CL_DEVICE_VERSION);
  return device.Get<cl_bool>(CL_DEVICE_AVAILABLE) && device.Get<cl_bool>(CL_DEVICE_COMPILER_AVAILABLE) &&
         device.Get<cl_bool>(CL_DEVICE_ENDIAN_LITTLE) && !version.starts_with("OpenCL 1.0") &&
         !version.starts_with("OpenCL 1.1");
}

Family FamilyOf(const DeviceQuery& device) {
  // Mesa's Rusticl calls its software rasterizer by that name, whatever type it reports.
  const std::string name = device.Text(CL_DEVICE_NAME);
  if ((device.Get<cl_device_type>(CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU) ||
      absl::StrContains(name, "llvmpipe")) {
    return Family::kCpu;
  }
  // Phones report a model number in place of the vendor's.
  if (absl::StrContains(name, "Adreno")) return Family::kAdreno;
  if (absl::StrContains(name, "Mali")) return Family::kMali;
  if (absl::StrContains(name, "PowerVR")) return Family::kPowerVr;
  return FamilyOfVendor(device.Get<cl_uint>(CL_DEVICE_VENDOR_ID));
}

// A CPU device is the processor that this code runs on.
void AddDotProducts(const DeviceQuery& device, Features& features) {
  const std::string extensions = device.Text(CL_DEVICE_EXTENSIONS);
  features.dot_khr = absl::StrContains(extensions, "cl_khr_integer_dot_product");
  features.dot_arm = absl::StrContains(extensions, "cl_arm_integer_dot_product_int8");
  features.dot_qcom = absl::StrContains(extensions, "cl_qcom_dot_product8");
  // Only NVIDIA's own driver takes PTX, and only it reports a compute capability.
  constexpr cl_device_info kComputeCapabilityMajor = 0x4000;
  const auto generation = absl::StrContains(extensions, "cl_nv_device_attribute_query")
                              ? device.Get<cl_uint>(kComputeCapabilityMajor)
                              : 0;
  features.dot_ptx = generation >= 6;
  features.tiles_ptx = generation >= 8;
#ifdef __x86_64__
  features.dot_avx2 = features.clang_builtins && __builtin_cpu_supports("avx2");
  features.dot_vnni = features.clang_builtins && __builtin_cpu_supports("avx512vnni");
#endif
}

DeviceInfo Describe(const DeviceQuery& device, const std::string& platform) {
  const auto floats = device.Get<cl_device_fp_config>(CL_DEVICE_SINGLE_FP_CONFIG);
  const auto allocation = static_cast<int64_t>(device.Get<cl_ulong>(CL_DEVICE_MAX_MEM_ALLOC_SIZE));
  // Pointers and uniforms share the argument space, and get half each.
  const int argument_bytes = std::min<size_t>(device.Get<size_t>(CL_DEVICE_MAX_PARAMETER_SIZE), 1024);
  const Family family = FamilyOf(device);
  DeviceInfo info = {
      .name = device.Text(CL_DEVICE_NAME),
      .driver =
          absl::StrCat(platform, " ", device.Text(CL_DRIVER_VERSION), ", ", device.Text(CL_DEVICE_VERSION)),
      .family = family,

      .unified_memory = device.Get<cl_bool>(CL_DEVICE_HOST_UNIFIED_MEMORY) != 0,
      .target = {.language = Language::kOpenCl,
                 .features = {.keeps_nan = (floats & CL_FP_INF_NAN) != 0,
                              .exact_divide = (floats & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0,

                              .fused_multiply_add = (floats & CL_FP_FMA) != 0,
                              .flushes_denormals = true,
                              .native_half = true,
                              .native_multiply_high = true,
                              .narrow_vectors = true,
                              .clang_builtins =
                                  family == Family::kCpu && platform == "Portable Computing Language"},
                 .limits = {.group_size = static_cast<int>(
                                std::min<size_t>(device.Get<size_t>(CL_DEVICE_MAX_WORK_GROUP_SIZE), 1024)),
                            .shared_bytes = static_cast<int>(
                                std::min<cl_ulong>(device.Get<cl_ulong>(CL_DEVICE_LOCAL_MEM_SIZE), 1 << 20)),
                            .uniform_bytes = argument_bytes / 2,
                            .bindings = argument_bytes / 2 / 8}},
      .max_allocation_bytes = allocation,
      .max_binding_bytes = allocation,
      .binding_alignment = std::max<int64_t>(device.Get<cl_uint>(CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8, 64),
      // Keeps the global size within 32 bits.
      .max_groups = 1 << 21};
  AddDotProducts(device, info.target.features);
  return info;
}

}  // namespace

absl::StatusOr<std::vector<AvailableDevice>> Discover() {
  RUNG_ASSIGN_OR_RETURN(const Api api, Api::Load());
  cl_uint count = 0;
  if (api.GetPlatformIDs(0, nullptr, &count) != CL_SUCCESS || count == 0) {
    return absl::UnavailableError(
        "the loader found no driver; install your GPU's, or PoCL to run on the CPU");
  }
  std::vector<cl_platform_id> platforms(count);
  RUNG_RETURN_IF_ERROR(Check(api.GetPlatformIDs(count, platforms.data(), nullptr), "clGetPlatformIDs"));
  std::vector<AvailableDevice> found;
  for (cl_platform_id platform : platforms) {
    if (api.GetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count) != CL_SUCCESS) continue;
    std::vector<cl_device_id> devices(count);
    if (api.GetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, count, devices.data(), nullptr) != CL_SUCCESS)
      continue;
    for (cl_device_id device : devices) {
      const DeviceQuery query(api, device);
      if (!IsUsable(query)) continue;
      found.push_back({Describe(query, QueryText(api.GetPlatformInfo, platform, CL_PLATFORM_NAME)),
                       [api, device](const DeviceInfo& info) { return Open(api, device, info); }});
    }
  }
  if (found.empty())
    return absl::UnavailableError("no driver has a little-endian device that compiles OpenCL 1.2");
  return found;
}

}  // namespace rung::opencl
