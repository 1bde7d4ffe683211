#pragma once

#include <rung/gpu/runtime.h>

#include <functional>
#include <memory>
#include <optional>
#include <vector>

// Finding, choosing and opening a device.

namespace rung {

enum class Backend { kOpenCl, kVulkan };

// "opencl" or "vulkan".
const char* NameOf(Backend backend);
absl::StatusOr<Backend> ParseBackend(absl::string_view name);

inline Backend BackendOf(const DeviceInfo& info) {
  return info.target.language == Language::kOpenCl ? Backend::kOpenCl : Backend::kVulkan;
}

enum class Profile {
  kFull,
  // See MinimalProfile.
  kMinimal,
};

// What RUNG_PROFILE says: "minimal", or "full", which is the default.
absl::StatusOr<Profile> ProfileFromEnvironment();

inline DeviceInfo Posing(const DeviceInfo& info, Profile profile) {
  return profile == Profile::kMinimal ? MinimalProfile(info) : info;
}

struct AvailableDevice {
  DeviceInfo info;
  // Takes `info`, or a weaker one for the device to pose as.
  std::function<absl::StatusOr<std::unique_ptr<Device>>(const DeviceInfo&)> open;
};

// A back end's devices, real GPUs first. If there is none, the error says why.
absl::StatusOr<std::vector<AvailableDevice>> ListDevices(Backend backend);

// The devices of the back end that has a real GPU; OpenCL's if both have one or neither has.
absl::StatusOr<std::vector<AvailableDevice>> ListDefaultDevices();

struct DeviceOptions {
  // By default, that of ListDefaultDevices; or the other, if device 0 of that cannot be opened or used.
  std::optional<Backend> backend;
  // A position in ListDevices of that back end.
  int index = 0;
  // By default, ProfileFromEnvironment.
  std::optional<Profile> profile;
};

absl::StatusOr<std::unique_ptr<Device>> OpenDevice(const DeviceOptions& options = {});

// OpenDevice, then Runtime::Create.
absl::StatusOr<std::unique_ptr<Runtime>> OpenRuntime(const DeviceOptions& device = {},
                                                     const RuntimeOptions& runtime = {});

}  // namespace rung
