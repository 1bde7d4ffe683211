// One library that the tests link under several names: Vulkan's loader, a Pixel's wrapper of OpenCL, and
// Android's libvndksupport.so.

#include "mock_driver.h"

#include <dlfcn.h>
#include <rung/backends/opencl/api.h>
#include <rung/backends/vulkan/api.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <tuple>

namespace rung::test {
namespace {

MockDriver driver;
bool is_opencl_enabled = false;

Fault FaultOf(std::string_view call) {
  const std::lock_guard lock(driver.mutex);
  return driver.fault_of ? driver.fault_of(call) : Fault::kNone;
}

void Hold(std::string_view call, const void* object) {
  const std::lock_guard lock(driver.mutex);
  driver.held.emplace(object, call);
}

// Whether the call may go on to the real driver.
bool GiveBack(std::string_view call, const void* object) {
  const std::lock_guard lock(driver.mutex);
  const auto found = driver.held.find(object);
  if (found != driver.held.end()) return driver.held.erase(found), true;
  if (object != nullptr) driver.misuses.emplace_back(call);
  return false;
}

template <size_t kSize>
struct Name {
  constexpr Name(const char (&literal)[kSize]) { std::copy_n(literal, kSize, text); }  // NOLINT
  char text[kSize];
};

template <size_t kIndex, typename... Arguments>
auto FromEnd(Arguments... arguments) {
  return std::get<sizeof...(arguments) - 1 - kIndex>(std::tuple(arguments...));
}

template <Name kName, typename Function>
struct OpenClHook;

template <Name kName, typename Result, typename... Arguments>
struct OpenClHook<kName, Result (*)(Arguments...)> {
  static constexpr std::string_view kCall = kName.text;
  static inline Result (*real)(Arguments...) = nullptr;

  static Result Call(Arguments... arguments) {
    const auto last = FromEnd<0>(arguments...);
    if constexpr (kCall.starts_with("clRelease")) {
      return GiveBack(kCall, last) ? real(arguments...) : CL_INVALID_VALUE;
    } else {
      const Fault fault = FaultOf(kCall);
      if (kCall == "clFinish" && fault == Fault::kLostDevice) Forward(arguments...);
      if (fault == Fault::kNone) return Forward(arguments...);
      const cl_int code = fault == Fault::kLostDevice ? CL_OUT_OF_RESOURCES
                          : kCall == "clBuildProgram" ? CL_BUILD_PROGRAM_FAILURE
                                                      : CL_OUT_OF_HOST_MEMORY;
      if constexpr (std::is_pointer_v<Result>) {
        *last = code;
        return nullptr;
      } else {
        return code;
      }
    }
  }

  static Result Forward(Arguments... arguments) {
    const Result result = real(arguments...);
    [[maybe_unused]] auto last = FromEnd<0>(arguments...);
    if constexpr (std::is_pointer_v<Result>) {
      if (result != nullptr) Hold(kCall, result);
    } else if constexpr (kCall.starts_with("clRetain")) {
      Hold(kCall, last);
    } else if constexpr (kCall.starts_with("clEnqueue")) {
      if (last != nullptr) Hold(kCall, *last);
      driver.is_busy = true;
    } else if constexpr (kCall == "clFinish") {
      driver.is_busy = false;
    }
    return result;
  }
};

PFN_vkVoidFunction HookVulkan(std::string_view name, PFN_vkVoidFunction real);

template <Name kName, typename Function>
struct VulkanHook;

template <Name kName, typename Result, typename... Arguments>
struct VulkanHook<kName, Result (*)(Arguments...)> {
  static constexpr std::string_view kCall = kName.text;
  static constexpr bool kCreates =
      kCall.starts_with("vkCreate") || kCall == "vkAllocateMemory" || kCall == "vkAllocateCommandBuffers";
  static constexpr bool kWaits = kCall == "vkWaitForFences" || kCall == "vkQueueWaitIdle";
  static inline Result (*real)(Arguments...) = nullptr;

  static Result Call(Arguments... arguments) {
    if constexpr (kCall.starts_with("vkDestroy") || kCall == "vkFreeMemory") {
      if (GiveBack(kCall, FromEnd<1>(arguments...))) real(arguments...);
    } else if constexpr (kCall == "vkFreeCommandBuffers") {
      if (GiveBack(kCall, *FromEnd<0>(arguments...))) real(arguments...);
    } else if constexpr (kCall == "vkGetDeviceProcAddr") {
      return HookVulkan(FromEnd<0>(arguments...), real(arguments...));
    } else if constexpr (std::is_void_v<Result>) {
      real(arguments...);
    } else {
      const Fault fault = FaultOf(kCall);
      if (kWaits && fault == Fault::kLostDevice) Forward(arguments...);
      if (fault == Fault::kNone) return Forward(arguments...);
      if constexpr (kCreates) {
        // Only these two promise what their results hold after a failure.
        constexpr bool kClears = kCall == "vkCreateComputePipelines" || kCall == "vkAllocateCommandBuffers";
        std::memset(static_cast<void*>(FromEnd<0>(arguments...)), kClears ? 0 : 0xa5, sizeof(void*));
      }
      return fault == Fault::kLostDevice ? VK_ERROR_DEVICE_LOST : VK_ERROR_OUT_OF_DEVICE_MEMORY;
    }
  }

  static VkResult Forward(Arguments... arguments) {
    const VkResult result = real(arguments...);
    if constexpr (kCreates) {
      if (result == VK_SUCCESS) Hold(kCall, *FromEnd<0>(arguments...));
    }
    if constexpr (kCall == "vkEnumeratePhysicalDevices") {
      if (driver.repeats_device) {
        *FromEnd<1>(arguments...) = 2;
        if (VkPhysicalDevice* const devices = FromEnd<0>(arguments...)) devices[1] = devices[0];
        return VK_SUCCESS;
      }
    }
    if (kWaits || kCall == "vkQueueSubmit") driver.is_busy = !kWaits;
    return result;
  }
};

template <typename Hook, typename Address>
Address Install(Address real) {
  Hook::real = reinterpret_cast<decltype(Hook::real)>(real);
  return reinterpret_cast<Address>(&Hook::Call);
}

PFN_vkVoidFunction HookVulkan(std::string_view name, PFN_vkVoidFunction real) {
#define RUNG_HOOK(call) \
  if (name == "vk" #call) return Install<VulkanHook<"vk" #call, PFN_vk##call>>(real);
  RUNG_HOOK(CreateInstance)
  RUNG_VULKAN_INSTANCE_FUNCTIONS(RUNG_HOOK)
  RUNG_VULKAN_DEVICE_FUNCTIONS(RUNG_HOOK)
#undef RUNG_HOOK
  return real;
}

void* RealFunction(const char* loader, const char* name) { return dlsym(dlopen(loader, RTLD_NOW), name); }

}  // namespace

extern "C" MockDriver* rung_mock_driver() { return &driver; }

extern "C" PFN_vkVoidFunction vkGetInstanceProcAddr(VkInstance instance, const char* name) {
  const auto find =
      reinterpret_cast<PFN_vkGetInstanceProcAddr>(RealFunction(VULKAN_LOADER, "vkGetInstanceProcAddr"));
  return HookVulkan(name, find(instance, name));
}

extern "C" void enableOpenCL() { is_opencl_enabled = true; }

extern "C" void* loadOpenCLPointer(const char* function) {
  if (!is_opencl_enabled) return nullptr;
  void* real = RealFunction(OPENCL_LOADER, function);
  const std::string_view name = function;
#define RUNG_HOOK(call) \
  if (name == "cl" #call) return Install<OpenClHook<"cl" #call, decltype(&cl##call)>>(real);
  RUNG_OPENCL_FUNCTIONS(RUNG_HOOK)
#undef RUNG_HOOK
  return nullptr;
}

// The maker's libraries are in a folder that dlopen does not search.
extern "C" void* android_load_sphal_library(const char* name, int flags) {
  return dlopen((std::string(std::getenv("RUNG_MOCK_VENDOR_FOLDER")) + "/" + name).c_str(), flags);
}

}  // namespace rung::test
