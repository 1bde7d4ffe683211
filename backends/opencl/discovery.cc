#include <rung/backends/opencl/discovery.h>

#include <rung/backends/opencl/device.h>
#include <rung/backends/opencl/embedding.h>

#include <absl/strings/match.h>

#include <algorithm>
#include <mutex>

namespace rung::opencl {
namespace {

class DeviceQuery {
 public:
  DeviceQuery(const Api& api, cl_device_id device) : api_(api), device_(device) {}

  std::string Text(cl_device_info what) const {
    return QueryText(Noting(status_, "clGetDeviceInfo", api_.GetDeviceInfo), device_, what);
  }
  template <typename T>
  T Get(cl_device_info what) const {
    return Query<T>(Noting(status_, "clGetDeviceInfo", api_.GetDeviceInfo), device_, what);
  }
  std::string PlatformName() const {
    return QueryText(Noting(status_, "clGetPlatformInfo", api_.GetPlatformInfo),
                     Get<cl_platform_id>(CL_DEVICE_PLATFORM), CL_PLATFORM_NAME);
  }

  // The first failure so far.
  const absl::Status& status() const { return status_; }

 private:
  const Api& api_;
  cl_device_id device_;
  mutable absl::Status status_;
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
  features.dot_avx2 = features.picks_avx2 = features.clang_builtins && __builtin_cpu_supports("avx2");
  features.dot_vnni = features.clang_builtins && __builtin_cpu_supports("avx512vnni");
  features.picks_avx512 = features.clang_builtins && __builtin_cpu_supports("avx512vbmi");
#endif
}

absl::StatusOr<DeviceInfo> Describe(const Api& api, cl_device_id id) {
  const DeviceQuery device(api, id);
  const bool is_usable = IsUsable(device);
  RUNG_RETURN_IF_ERROR(device.status());
  if (!is_usable)
    return absl::UnavailableError("the device is not a little-endian one that compiles OpenCL 1.2");
  const std::string platform = device.PlatformName();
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
  RUNG_RETURN_IF_ERROR(device.status());
  return info;
}

absl::StatusOr<std::vector<cl_device_id>> DevicesOf(const Api& api, cl_platform_id platform) {
  cl_uint count = 0;
  const cl_int code = api.GetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count);
  if (code == CL_DEVICE_NOT_FOUND) return std::vector<cl_device_id>();
  RUNG_RETURN_IF_ERROR(Check(code, "clGetDeviceIDs"));
  std::vector<cl_device_id> devices(count);
  RUNG_RETURN_IF_ERROR(Check(api.GetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, count, devices.data(), nullptr),
                             "clGetDeviceIDs"));
  return devices;
}

}  // namespace

absl::StatusOr<std::vector<AvailableDevice>> Discover() {
  // While PoCL 3.1 starts on one thread, it hands another its devices unfinished.
  static std::mutex starting;
  const std::lock_guard lock(starting);
  RUNG_ASSIGN_OR_RETURN(const Api api, Api::Load());
  cl_uint count = 0;
  RUNG_RETURN_IF_ERROR(Check(api.GetPlatformIDs(0, nullptr, &count), "clGetPlatformIDs"));
  std::vector<cl_platform_id> platforms(count);
  RUNG_RETURN_IF_ERROR(Check(api.GetPlatformIDs(count, platforms.data(), nullptr), "clGetPlatformIDs"));
  std::vector<AvailableDevice> found;
  // One broken driver does not hide the others.
  absl::Status failure;
  for (cl_platform_id platform : platforms) {
    const absl::StatusOr<std::vector<cl_device_id>> devices = DevicesOf(api, platform);
    failure.Update(devices.status());
    for (cl_device_id device : devices.value_or(std::vector<cl_device_id>())) {
      const absl::StatusOr<DeviceInfo> info = Describe(api, device);
      failure.Update(info.status());
      if (!info.ok()) continue;
      found.push_back({*info, [api, device](const DeviceInfo& posed) { return Open(api, device, posed); }});
    }
  }
  if (!found.empty()) return found;
  RUNG_RETURN_IF_ERROR(failure);
  return absl::UnavailableError("no driver has a device");
}

absl::StatusOr<std::unique_ptr<Runtime>> AdoptRuntime(cl_command_queue queue, const RuntimeOptions& options) {
  if (queue == nullptr) return Invalid("the queue is null");
  RUNG_ASSIGN_OR_RETURN(const Profile profile, ProfileFromEnvironment());
  RUNG_ASSIGN_OR_RETURN(const Api api, Api::Load());
  absl::Status status;
  const auto query = Noting(status, "clGetCommandQueueInfo", api.GetCommandQueueInfo);
  const auto context = Query<cl_context>(query, queue, CL_QUEUE_CONTEXT);
  const auto device = Query<cl_device_id>(query, queue, CL_QUEUE_DEVICE);
  const auto properties = Query<cl_command_queue_properties>(query, queue, CL_QUEUE_PROPERTIES);
  RUNG_RETURN_IF_ERROR(status);
  if (properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) return Invalid("the queue runs out of order");
  RUNG_ASSIGN_OR_RETURN(const DeviceInfo info, Describe(api, device));
  RUNG_ASSIGN_OR_RETURN(std::unique_ptr<Device> adopted,
                        Adopt(api, device, context, queue, Posing(info, profile)));
  return Runtime::Create(std::move(adopted), options);
}

}  // namespace rung::opencl
