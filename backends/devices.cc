#include <rung/backends/devices.h>

#include <rung/backends/opencl/discovery.h>
#include <rung/backends/vulkan/discovery.h>

#include <algorithm>
#include <cstdlib>

namespace rung {
namespace {

absl::StatusOr<std::vector<AvailableDevice>> Discover([[maybe_unused]] Backend backend) {
#ifdef RUNG_OPENCL
  if (backend == Backend::kOpenCl) return opencl::Discover();
#endif
#ifdef RUNG_VULKAN
  if (backend == Backend::kVulkan) return vulkan::Discover();
#endif
  return absl::UnimplementedError("this build of rung leaves it out");
}

const char* TitleOf(Backend backend) { return backend == Backend::kOpenCl ? "OpenCL" : "Vulkan"; }

// Opens a device and hands it to `finish`. If the default one fails in either, the other back end has a turn.
template <typename Result, typename Finish>
absl::StatusOr<Result> OpenWith(const DeviceOptions& options, const Finish& finish) {
  RUNG_ASSIGN_OR_RETURN(const Profile profile, options.profile ? *options.profile : ProfileFromEnvironment());
  const auto open = [&](const AvailableDevice& chosen) -> absl::StatusOr<Result> {
    absl::StatusOr<std::unique_ptr<Device>> device = chosen.open(Posing(chosen.info, profile));
    RUNG_RETURN_IF_ERROR(WithContext("cannot open " + chosen.info.name, device.status()));
    return finish(*std::move(device));
  };
  RUNG_ASSIGN_OR_RETURN(const std::vector<AvailableDevice> devices,
                        options.backend ? ListDevices(*options.backend) : ListDefaultDevices());
  if (options.index < 0 || options.index >= std::ssize(devices)) {
    return Invalid("there is no device ", options.index, "; this back end's last is ", devices.size() - 1);
  }
  absl::StatusOr<Result> first = open(devices[options.index]);
  if (first.ok() || options.backend || options.index != 0) return first;

  const Backend tried = BackendOf(devices[0].info);
  const Backend other = tried == Backend::kOpenCl ? Backend::kVulkan : Backend::kOpenCl;
  const absl::StatusOr<std::vector<AvailableDevice>> others = ListDevices(other);
  absl::Status failure = others.status();
  if (others.ok()) {
    absl::StatusOr<Result> second = open(others->front());
    if (second.ok()) return second;
    failure = WithContext(TitleOf(other), second.status());
  }
  return absl::UnavailableError(
      absl::StrCat("no device: ", TitleOf(tried), ": ", first.status().message(), "; ", failure.message()));
}

}  // namespace

const char* NameOf(Backend backend) { return backend == Backend::kOpenCl ? "opencl" : "vulkan"; }

absl::StatusOr<Backend> ParseBackend(absl::string_view name) {
  for (const Backend backend : {Backend::kOpenCl, Backend::kVulkan}) {
    if (name == NameOf(backend)) return backend;
  }
  return Invalid("the back end '", name, "' is neither opencl nor vulkan");
}

absl::StatusOr<Profile> ProfileFromEnvironment() {
  const absl::string_view name = absl::NullSafeStringView(std::getenv("RUNG_PROFILE"));
  if (name.empty() || name == "full") return Profile::kFull;
  if (name == "minimal") return Profile::kMinimal;
  return Invalid("RUNG_PROFILE is '", name, "'; it must be full or minimal");
}

absl::StatusOr<std::vector<AvailableDevice>> ListDevices(Backend backend) {
  absl::StatusOr<std::vector<AvailableDevice>> devices = Discover(backend);
  RUNG_RETURN_IF_ERROR(WithContext(TitleOf(backend), devices.status()));
  // A GPU with memory of its own is nearly always faster than one that shares the host's.
  const auto rank = [](const DeviceInfo& info) {
    return info.is_software() ? 2 : info.unified_memory ? 1 : 0;
  };
  std::stable_sort(devices->begin(), devices->end(),
                   [&](auto& a, auto& b) { return rank(a.info) < rank(b.info); });
  return devices;
}

absl::StatusOr<std::vector<AvailableDevice>> ListDefaultDevices() {
  absl::StatusOr<std::vector<AvailableDevice>> opencl = ListDevices(Backend::kOpenCl);
  if (opencl.ok() && !opencl->front().info.is_software()) return opencl;
  absl::StatusOr<std::vector<AvailableDevice>> vulkan = ListDevices(Backend::kVulkan);
  if (vulkan.ok() && (!opencl.ok() || !vulkan->front().info.is_software())) return vulkan;
  if (opencl.ok()) return opencl;
  return absl::UnavailableError(
      absl::StrCat("no device: ", opencl.status().message(), "; ", vulkan.status().message()));
}

absl::StatusOr<std::unique_ptr<Device>> OpenDevice(const DeviceOptions& options) {
  return OpenWith<std::unique_ptr<Device>>(options, [](std::unique_ptr<Device> device) { return device; });
}

absl::StatusOr<std::unique_ptr<Runtime>> OpenRuntime(const DeviceOptions& device,
                                                     const RuntimeOptions& runtime) {
  return OpenWith<std::unique_ptr<Runtime>>(
      device, [&](std::unique_ptr<Device> opened) { return Runtime::Create(std::move(opened), runtime); });
}

}  // namespace rung
