// The examples' hosts for ctypes, so that a Python test of the delegate has GPU objects of its own.

#include <rung/delegate/rung_delegate.h>

#include <bit>
#include <variant>

#include "../../examples/opencl_host.h"
#include "../../examples/vulkan_host.h"

namespace {

struct Host {
  std::variant<std::monostate, OpenClHost, VulkanHost> api;
  RungVulkanHost vulkan = {};
};

// Calls `work` with the host and the buffer in its API's type.
template <typename Work>
void WithBuffer(Host* host, void* buffer, const Work& work) {
  if (auto* opencl = std::get_if<OpenClHost>(&host->api)) work(*opencl, static_cast<cl_mem>(buffer));
  if (auto* vulkan = std::get_if<VulkanHost>(&host->api)) work(*vulkan, std::bit_cast<VkBuffer>(buffer));
}

}  // namespace

// `adoptable` receives the first argument of that API's rung_delegate_create.
extern "C" void* host_open(bool is_vulkan, void** adoptable) {
  auto* host = new Host;
  if (is_vulkan) {
    const VulkanHost& own = host->api.emplace<VulkanHost>();
    host->vulkan = {own.instance, own.physical_device, own.device, own.queue, VulkanHost::kQueueFamily};
    *adoptable = &host->vulkan;
  } else {
    *adoptable = host->api.emplace<OpenClHost>().queue();
  }
  return host;
}

extern "C" void host_close(void* host) { delete static_cast<Host*>(host); }

extern "C" void* host_upload(void* host, const void* from, size_t bytes) {
  void* result = nullptr;
  WithBuffer(static_cast<Host*>(host), nullptr, [&](auto& api, auto buffer) {
    result = buffer = api.NewBuffer(bytes);
    api.Write(buffer, from, bytes);
  });
  return result;
}

extern "C" void host_download(void* host, void* from, void* to, size_t bytes) {
  WithBuffer(static_cast<Host*>(host), from, [&](auto& api, auto buffer) { api.Read(buffer, to, bytes); });
}
