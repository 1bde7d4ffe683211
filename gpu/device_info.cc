#include <rung/gpu/device_info.h>

#include <algorithm>

namespace rung {

const char* NameOf(Family family) {
  static constexpr const char* kNames[] = {"CPU",    "NVIDIA", "AMD",     "Intel",
                                           "Adreno", "Mali",   "PowerVR", "unknown"};
  return kNames[static_cast<int>(family)];
}

Family FamilyOfVendor(uint32_t vendor_id) {
  switch (vendor_id) {
    case 0x10de:
      return Family::kNvidia;
    case 0x1002:
      return Family::kAmd;
    case 0x8086:
      return Family::kIntel;
    case 0x5143:
      return Family::kAdreno;
    case 0x13b5:
      return Family::kMali;
    case 0x1010:
      return Family::kPowerVr;
    default:
      return Family::kUnknown;
  }
}

DeviceInfo MinimalProfile(const DeviceInfo& info) {
  const DeviceInfo weakest;
  const KernelLimits& own = info.target.limits;
  const KernelLimits& least = weakest.target.limits;
  return {.name = info.name,
          .driver = info.driver,
          .family = info.family,
          .target = {.language = info.target.language,
                     .limits = {.group_size = std::min(own.group_size, least.group_size),
                                .shared_bytes = std::min(own.shared_bytes, least.shared_bytes),
                                .uniform_bytes = std::min(own.uniform_bytes, least.uniform_bytes),
                                .bindings = std::min(own.bindings, least.bindings)},
                     .skews_division = true},
          .max_allocation_bytes = std::min(info.max_allocation_bytes, weakest.max_allocation_bytes),
          .max_binding_bytes = std::min(info.max_binding_bytes, weakest.max_binding_bytes),
          .binding_alignment = std::max(info.binding_alignment, weakest.binding_alignment),
          .max_groups = std::min(info.max_groups, weakest.max_groups)};
}

}  // namespace rung
