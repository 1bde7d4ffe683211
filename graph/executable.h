#pragma once

#include <rung/gpu/runtime.h>
#include <rung/graph/network.h>
#include <rung/graph/step_times.h>

#include <memory>
#include <span>
#include <string>
#include <vector>

namespace rung {

struct CompileOptions {
  // Without it each layer is a dispatch of its own. The bits are the same.
  bool fuse = true;
  // Replaces the quantization markers with Quantize and Dequantize, which round differently.
  bool lower_markers = false;
  // Tunes each step that has not been tuned, within this budget for them all.
  std::optional<TuneOptions> tune;
};

struct ExecutableFacts {
  // In one replay.
  int dispatches = 0;
  int barriers = 0;
  int submissions = 0;
  // All device memory: inputs, outputs, constants, scratch and the planned tensors between layers.
  int64_t device_bytes = 0;
  int64_t planned_bytes = 0;
};

struct KernelSource {
  // The step's name, as in StepTime.
  std::string step;
  std::string text;
};

// A network compiled for one device, recorded once and replayed. The runtime must outlive it, and its rule
// for threads covers it. Inputs and outputs are in the network's order.
class Executable {
 public:
  // If an input has unknown dimensions, the work waits for Resize or Run. Later changes to the network have
  // no effect.
  static absl::StatusOr<Executable> Compile(Runtime& runtime, const Network& network,
                                            const CompileOptions& options = {});
  Executable(Executable&&) noexcept;
  Executable& operator=(Executable&&) noexcept;
  ~Executable();

  // Plans and records for these input shapes, in new tensors. On failure the executable stays as it was.
  absl::Status Resize(const std::vector<Shape>& input_shapes);

  // Resizes if need be, uploads, replays and downloads.
  absl::StatusOr<std::vector<HostTensor>> Run(const std::vector<HostTensor>& inputs);
  // The same at the present size, between dense arrays of the caller's, with no allocation.
  absl::Status Run(std::span<const std::span<const std::byte>> inputs,
                   std::span<const std::span<std::byte>> outputs);

  // For data that stays on the device. A replay leaves the inputs as they are. These are empty before sizing.
  const std::vector<DeviceTensor>& inputs() const;
  const std::vector<DeviceTensor>& outputs() const;
  absl::Status Replay();
  // Also gives the microseconds by the device's clock.
  absl::StatusOr<double> ReplayTimed();

  // Records the network, at its present size, between other tensors, such as those over a host's buffers.
  // Any may be one of inputs() or outputs(), and an output may overlap no other. The recordings of one
  // executable share its constants and planned memory, so they run one after another.
  absl::StatusOr<std::unique_ptr<Recording>> RecordOn(const std::vector<DeviceTensor>& inputs,
                                                      const std::vector<DeviceTensor>& outputs);
  // Makes these the tensors of Run and Replay, until the next Resize. Run takes an empty array for one over
  // a host's buffer. On failure the executable stays as it was.
  absl::Status Bind(const std::vector<DeviceTensor>& inputs, const std::vector<DeviceTensor>& outputs);

  ExecutableFacts facts() const;
  // The median device time of each step, over replays of about `seconds`, on the tensors that Resize made.
  absl::StatusOr<std::vector<StepTime>> TimeSteps(double seconds = 0.2);
  // The sized graph in Graphviz's language: its layers, or the steps that they were fused into.
  std::string GraphvizOfLayers() const;
  std::string GraphvizOfSteps() const;
  absl::StatusOr<std::vector<KernelSource>> Sources() const;

 private:
  struct Sized;
  Executable(Runtime& runtime, Network network, CompileOptions options);
  absl::Status CheckSized() const;

  Runtime* runtime_;
  Network network_;
  CompileOptions options_;
  std::unique_ptr<Sized> sized_;
};

}  // namespace rung
