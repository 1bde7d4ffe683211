#include <rung/backends/vulkan/discovery.h>

#include <rung/backends/vulkan/device.h>
#include <rung/backends/vulkan/embedding.h>
#include <rung/backends/vulkan/matrices.h>

#include <algorithm>
#include <cstring>

namespace rung::vulkan {
namespace {

// On Arm, lavapipe 22.3 aborts in LLVM on the built-in float16 conversions.
#ifdef __aarch64__
constexpr bool kHostIsArm = true;
#else
constexpr bool kHostIsArm = false;
#endif

// Claims what the device offers, as far as it is `allowed`.
absl::StatusOr<DeviceInfo> Describe(const PhysicalDevice& device, const EnabledFeatures& allowed) {
  uint32_t count = 0;
  RUNG_VK_CALL(*device.instance, EnumerateDeviceExtensionProperties, device.handle, nullptr, &count, nullptr);
  std::vector<VkExtensionProperties> extensions(count);
  RUNG_VK_CALL(*device.instance, EnumerateDeviceExtensionProperties, device.handle, nullptr, &count,
               extensions.data());
  const auto has_extension = [&](const char* name) {
    return std::any_of(extensions.begin(), extensions.end(),
                       [&](auto& e) { return std::strcmp(e.extensionName, name) == 0; });
  };

  VkPhysicalDeviceProperties2 all = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2};
  const auto ask_for = [&](auto& properties) { properties.pNext = std::exchange(all.pNext, &properties); };
  VkPhysicalDeviceMaintenance3Properties memory = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES};
  VkPhysicalDeviceFloatControlsProperties floats = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FLOAT_CONTROLS_PROPERTIES};
  VkPhysicalDeviceDriverProperties driver = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES};
  VkPhysicalDeviceShaderIntegerDotProductProperties dots = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_INTEGER_DOT_PRODUCT_PROPERTIES};
  const bool has_dots =
      allowed.integer_dot_product && has_extension(VK_KHR_SHADER_INTEGER_DOT_PRODUCT_EXTENSION_NAME);
  ask_for(memory);
  if (has_dots) ask_for(dots);
  if (allowed.float_controls && has_extension(VK_KHR_SHADER_FLOAT_CONTROLS_EXTENSION_NAME)) ask_for(floats);
  if (has_extension(VK_KHR_DRIVER_PROPERTIES_EXTENSION_NAME)) ask_for(driver);
  device.instance->GetPhysicalDeviceProperties2(device.handle, &all);

  const VkPhysicalDeviceProperties& core = all.properties;
  const VkPhysicalDeviceLimits& limits = core.limits;
  const bool is_cpu = core.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
  const Family family = is_cpu ? Family::kCpu : FamilyOfVendor(core.vendorID);
  const bool keeps_specials = floats.shaderSignedZeroInfNanPreserveFloat32;
  const bool has_matrices =
      allowed.cooperative_matrices &&
      std::all_of(std::begin(kMatrixExtensions), std::end(kMatrixExtensions), has_extension);
  const std::optional<MatrixShape> matrix = has_matrices ? FindMatrixShape(device) : std::nullopt;
  return DeviceInfo{
      .name = core.deviceName,
      .driver = absl::StrCat(driver.driverName, " ", driver.driverInfo, " (", absl::Hex(core.driverVersion),
                             "), Vulkan ", VK_API_VERSION_MAJOR(core.apiVersion), ".",
                             VK_API_VERSION_MINOR(core.apiVersion)),
      .family = family,
      .unified_memory = is_cpu || core.deviceType == VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU,
      .target = {.language = Language::kGlsl,
                 .features = {.keeps_nan = keeps_specials,
                              .fused_multiply_add = !is_cpu,
                              // Vulkan lets each instruction choose. These drivers are known to flush in all.
                              .flushes_denormals = is_cpu || family == Family::kNvidia,
                              .native_half = !(is_cpu && kHostIsArm),
                              .native_multiply_high = true,
                              .dot_khr =
                                  has_dots && (is_cpu || dots.integerDotProduct4x8BitPackedSignedAccelerated),
                              .tiles_khr = matrix.has_value()},
                 .limits = {.group_size =
                                static_cast<int>(std::min({limits.maxComputeWorkGroupInvocations,
                                                           limits.maxComputeWorkGroupSize[0], 1024u})),
                            .shared_bytes = static_cast<int>(limits.maxComputeSharedMemorySize),
                            .uniform_bytes = static_cast<int>(limits.maxPushConstantsSize),
                            .bindings =
                                static_cast<int>(std::min(limits.maxPerStageDescriptorStorageBuffers, 64u))},
                 .matrix = matrix.value_or(MatrixShape()),
                 .declares_rounding = floats.shaderRoundingModeRTEFloat32 != 0,
                 .declares_specials = keeps_specials},
      .max_allocation_bytes =
          static_cast<int64_t>(std::min<VkDeviceSize>(memory.maxMemoryAllocationSize, INT64_MAX)),
      // Some compilers form byte offsets as signed 32-bit numbers.
      .max_binding_bytes = std::min<int64_t>(limits.maxStorageBufferRange, INT32_MAX),
      .binding_alignment =
          std::max<int64_t>(static_cast<int64_t>(limits.minStorageBufferOffsetAlignment), 64),
      .max_groups = std::min<int64_t>(limits.maxComputeWorkGroupCount[0], 1 << 21)};
}

absl::StatusOr<std::unique_ptr<Device>> Open(const PhysicalDevice& physical, const DeviceInfo& info) {
  RUNG_ASSIGN_OR_RETURN(std::shared_ptr<Context> context, Context::Create(physical, info.target));
  return MakeDevice(std::move(context), info);
}

}  // namespace

absl::StatusOr<std::vector<AvailableDevice>> Discover() {
  RUNG_ASSIGN_OR_RETURN(const std::vector<PhysicalDevice> devices, ListPhysicalDevices());
  std::vector<AvailableDevice> found;
  // One broken driver does not hide the others.
  absl::Status failure;
  for (const PhysicalDevice& device : devices) {
    const absl::StatusOr<DeviceInfo> offered = Describe(device, {true, true, true});
    failure.Update(offered.status());
    if (offered.ok())
      found.push_back({*offered, [device](const DeviceInfo& info) { return Open(device, info); }});
  }
  if (!found.empty()) return found;
  RUNG_RETURN_IF_ERROR(failure);
  return absl::UnavailableError("no driver has a Vulkan 1.1 device with a compute queue");
}

absl::StatusOr<std::unique_ptr<Runtime>> AdoptRuntime(const HostDevice& host, const RuntimeOptions& options) {
  if (host.instance == VK_NULL_HANDLE || host.physical_device == VK_NULL_HANDLE ||
      host.device == VK_NULL_HANDLE || host.queue == VK_NULL_HANDLE) {
    return Invalid("the instance, the physical device, the device or the queue is null");
  }
  RUNG_ASSIGN_OR_RETURN(const Profile profile, ProfileFromEnvironment());
  RUNG_ASSIGN_OR_RETURN(std::shared_ptr<Instance> instance,
                        Instance::Adopt(host.instance, host.get_instance_proc_addr));
  RUNG_ASSIGN_OR_RETURN(const PhysicalDevice physical,
                        Examine(std::move(instance), host.physical_device, host.queue_family));
  RUNG_ASSIGN_OR_RETURN(const DeviceInfo info, Describe(physical, host.enabled));
  RUNG_ASSIGN_OR_RETURN(std::shared_ptr<Context> context, Context::Create(physical, host.device, host.queue));
  return Runtime::Create(MakeDevice(std::move(context), Posing(info, profile)), options);
}

}  // namespace rung::vulkan
