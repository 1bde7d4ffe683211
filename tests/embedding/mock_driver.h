#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

namespace rung::test {

enum class Fault {
  kNone,
  // The call does nothing, and says that it lacked memory or could not compile.
  kFailure,
  // The same, but it says that the device is gone, and nothing runs any more.
  kLostDevice,
};

// The state of mock_driver.cc, a library that forwards OpenCL and Vulkan to the real loaders.
struct MockDriver {
  std::mutex mutex;
  // Asked before each call that can fail.
  std::function<Fault(std::string_view call)> fault_of;

  // Whether Vulkan lists its first device twice, and no other.
  bool repeats_device = false;

  // The references to driver objects that are held, each with the call that gave it.
  std::multimap<const void*, std::string> held;
  // Calls that gave back what was not held.
  std::vector<std::string> misuses;
  // Whether there is work that nobody has waited for.
  bool is_busy = false;
};

}  // namespace rung::test
