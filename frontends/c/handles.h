#pragma once

#include <rung/c/boundary.h>
#include <rung/gpu/runtime.h>

#include <array>
#include <mutex>

namespace rung::c {

// What a device's handles share. The last of them closes it.
struct SharedRuntime {
  std::mutex mutex;
  std::unique_ptr<Runtime> runtime;
};

struct Port {
  std::string name;
  // Without the name.
  rung_port facts;
};

// What differs between an operation, a network and a model. It is called with the mutex held.
class Runner {
 public:
  virtual ~Runner() = default;

  virtual absl::Status Run(std::span<const std::span<const std::byte>> inputs,
                           std::span<const std::span<std::byte>> outputs) = 0;
  virtual absl::Status Replay() = 0;
  // Empty before sizing.
  virtual const std::vector<DeviceTensor>& Tensors(rung_side side) = 0;
  virtual absl::Status Resize(const std::vector<TensorDef>&) {
    return Invalid("only a network can be resized");
  }

  // By rung_side.
  std::array<std::vector<Port>, 2> ports;
};

// The whole of a rung_compile function, but for making its runner.
rung_code Compile(rung_device* device, rung_executable** executable, rung_error* error,
                  absl::FunctionRef<absl::StatusOr<std::unique_ptr<Runner>>(Runtime&)> make) noexcept;

// Frees a handle that holds a driver's objects, in turn with the other calls on its device.
template <typename Handle>
void FreeInTurn(Handle* handle) {
  if (handle == nullptr) return;
  const std::shared_ptr<SharedRuntime> shared = handle->shared;
  const std::lock_guard lock(shared->mutex);
  delete handle;
}

}  // namespace rung::c

struct rung_device {
  std::shared_ptr<rung::c::SharedRuntime> shared;
  rung_device_info info;
};

struct rung_tensor {
  std::shared_ptr<rung::c::SharedRuntime> shared;
  rung::DeviceTensor tensor;
  rung_def def = rung::c::ToC(tensor.def());
};
