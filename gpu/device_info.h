#pragma once

#include <rung/codegen/target.h>

#include <cstdint>
#include <string>

namespace rung {

// Devices of one family share their default launches.
enum class Family { kCpu, kNvidia, kAmd, kIntel, kAdreno, kMali, kPowerVr, kUnknown };

// The defaults describe the weakest GPU that rung runs on.
struct DeviceInfo {
  std::string name;
  // Names the driver and its version.
  std::string driver;
  Family family = Family::kUnknown;

  // Whether the host can reach device memory without a staging copy.
  bool unified_memory = false;
  Target target;
  int64_t max_allocation_bytes = int64_t{1} << 30;
  // The most of one buffer that a kernel can see, and what its offset must be a multiple of.
  int64_t max_binding_bytes = int64_t{1} << 27;
  int64_t binding_alignment = 256;
  int64_t max_groups = 65535;

  bool is_software() const { return family == Family::kCpu; }
};

const char* NameOf(Family family);

// The family of a GPU, from the vendor number that OpenCL and Vulkan both report.
Family FamilyOfVendor(uint32_t vendor_id);

// The same device posing as the weakest one allowed: the smallest limits, no optional feature, staging
// copies, and an approximate division that is 3 ulp off.
DeviceInfo MinimalProfile(const DeviceInfo& info);

}  // namespace rung
