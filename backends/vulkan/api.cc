#include <rung/backends/vulkan/api.h>

#include <rung/backends/shared_library.h>

namespace rung::vulkan {
namespace {

absl::StatusOr<PFN_vkGetInstanceProcAddr> OpenLoader() {
  RUNG_ASSIGN_OR_RETURN(const SharedLibrary library, SharedLibrary::Open({"libvulkan.so.1", "libvulkan.so"}));
  PFN_vkGetInstanceProcAddr find = nullptr;
  RUNG_RETURN_IF_ERROR(library.Find("vkGetInstanceProcAddr", find));
  return find;
}

absl::StatusOr<std::shared_ptr<Instance>> FindFunctions(VkInstance handle, bool is_hosts,
                                                        PFN_vkGetInstanceProcAddr find) {
  auto instance = std::make_shared<Instance>();
  instance->handle = handle;
  instance->is_hosts = is_hosts;
  instance->GetInstanceProcAddr = find;
#define RUNG_FIND(name)                                                      \
  instance->name = reinterpret_cast<PFN_vk##name>(find(handle, "vk" #name)); \
  if (instance->name == nullptr) return absl::UnavailableError("the instance lacks Vulkan 1.1's vk" #name);
  RUNG_VULKAN_INSTANCE_FUNCTIONS(RUNG_FIND)
#undef RUNG_FIND
  return instance;
}

}  // namespace

absl::StatusOr<std::shared_ptr<Instance>> Instance::Create() {
  RUNG_ASSIGN_OR_RETURN(const PFN_vkGetInstanceProcAddr find, OpenLoader());
  const auto create = reinterpret_cast<PFN_vkCreateInstance>(find(VK_NULL_HANDLE, "vkCreateInstance"));
  if (create == nullptr) return absl::UnavailableError("the loader lacks vkCreateInstance");
  const VkApplicationInfo application = {
      .sType = VK_STRUCTURE_TYPE_APPLICATION_INFO, .pEngineName = "rung", .apiVersion = VK_API_VERSION_1_1};
  const VkInstanceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                     .pApplicationInfo = &application};
  VkInstance handle = VK_NULL_HANDLE;
  RUNG_RETURN_IF_ERROR(Check(create(&info, nullptr, &handle), "vkCreateInstance"));
  return FindFunctions(handle, false, find);
}

absl::StatusOr<std::shared_ptr<Instance>> Instance::Adopt(VkInstance handle, PFN_vkGetInstanceProcAddr find) {
  if (find == nullptr) {
    RUNG_ASSIGN_OR_RETURN(find, OpenLoader());
  }
  return FindFunctions(handle, true, find);
}

Instance::~Instance() {
  if (!is_hosts && DestroyInstance != nullptr) DestroyInstance(handle, nullptr);
}

void DeviceApi::Load(const Instance& instance, VkDevice device) {
#define RUNG_FIND(name) name = reinterpret_cast<PFN_vk##name>(instance.GetDeviceProcAddr(device, "vk" #name));
  RUNG_VULKAN_DEVICE_FUNCTIONS(RUNG_FIND)
#undef RUNG_FIND
}

absl::Status Check(VkResult result, const char* call) {
  switch (result) {
    case VK_SUCCESS:
      return absl::OkStatus();
    case VK_ERROR_OUT_OF_DEVICE_MEMORY:
      return OverLimit(call, " failed: the device is out of memory");
    case VK_ERROR_OUT_OF_HOST_MEMORY:
      return OverLimit(call, " failed: the host is out of memory");
    case VK_ERROR_DEVICE_LOST:
      return absl::UnavailableError(absl::StrCat(call, " failed: the device was lost"));
    case VK_ERROR_INCOMPATIBLE_DRIVER:
      return absl::UnavailableError(
          "the loader found no driver; install your GPU's, or lavapipe to run on the CPU");
    default:
      return absl::InternalError(absl::StrCat(call, " failed with Vulkan error ", static_cast<int>(result)));
  }
}

}  // namespace rung::vulkan
