#pragma once

#include <rung/gpu/launch.h>
#include <rung/gpu/operation_def.h>
#include <rung/gpu/plan.h>

#include <functional>
#include <memory>
#include <vector>

namespace rung {

// A validated operation that belongs to no device yet. The Create functions of tasks/ make one, and
// Runtime::Record runs it. It is immutable, so threads and devices may share it.
struct GPUOperation {
  // With the definition, it tells which operations share a tuned launch.
  std::string name;
  OperationDef definition;
  std::vector<TensorDef> outputs;
  // The launches that suit a device, its default first.
  std::function<std::vector<Launch>(const DeviceInfo&)> launches;
  // Adds the operation's buffers and kernels to an empty plan.
  std::function<absl::Status(const DeviceInfo&, const Launch&, Plan&)> plan;
  // The least memory traffic that any implementation needs, in bytes read plus bytes written.
  int64_t least_bytes = 0;
  // For a product: its multiplications and additions.
  int64_t operations = 0;
  // How it joins other operations in one kernel, if it can. tasks/formula.h defines it.
  std::shared_ptr<const struct Fusion> fusion;
};

}  // namespace rung
