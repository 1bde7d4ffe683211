#pragma once

#include <rung/gpu/device.h>
#include <rung/gpu/gpu_operation.h>

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace rung {

class ProgramCache;
class Runtime;

// A tensor in device memory. Copies share their elements.
class DeviceTensor {
 public:
  const TensorDef& def() const { return def_; }
  const BufferView& memory() const { return view_; }

  // A tensor over part of this one's memory. `offset`, in bytes, is a multiple of the device's binding
  // alignment.
  absl::StatusOr<DeviceTensor> View(const TensorDef& def, int64_t offset) const;

 private:
  friend class Runtime;
  DeviceTensor(const TensorDef& def, BufferView view, std::shared_ptr<Device> device)
      : def_(def), view_(std::move(view)), device_(std::move(device)) {}

  TensorDef def_;
  BufferView view_;
  std::shared_ptr<Device> device_;
};

struct RuntimeOptions {
  // Where compiled programs outlive the process. Empty: nowhere.
  std::string cache_folder;
  int64_t cache_limit_bytes = int64_t{256} << 20;
  // For a folder that was filled ahead and shipped: nothing in it is written, touched or deleted.
  bool cache_is_read_only = false;
};

struct TuneOptions {
  // No launch is started after this many seconds, compilation included.
  double budget_seconds = 30;
  // Called after each launch, with how many have been tried and how many there are.
  std::function<void(int tried, int total)> progress;
};

// Runs operations on one device. One thread at a time may use a runtime and the tensors and recordings made
// from it; separate runtimes are independent. Tensors and recordings may outlive it.
class Runtime {
 public:
  // Tests the device's arithmetic, and refuses one that cannot be exact.
  static absl::StatusOr<std::unique_ptr<Runtime>> Create(std::unique_ptr<Device> device,
                                                         const RuntimeOptions& options = {});
  ~Runtime();

  // Lists only the features that passed that test.
  const DeviceInfo& info() const { return info_; }
  // How many programs have been compiled from source.
  int compilations() const;

  // For the back ends' embedding.h, which programs use: the device, and a tensor over part of one of its
  // buffers.
  Device& device() const { return *device_; }
  absl::StatusOr<DeviceTensor> Wrap(const TensorDef& def, const BufferView& whole, int64_t offset) const;
  // Whether the tensor is this runtime's, and is as expected.
  absl::Status CheckTensor(const DeviceTensor& tensor, const TensorDef& expected) const;

  // The elements are arbitrary until written.
  absl::StatusOr<DeviceTensor> Allocate(const TensorDef& def);
  absl::StatusOr<DeviceTensor> Upload(const HostTensor& tensor);
  absl::Status Upload(const HostTensor& from, const DeviceTensor& to);
  absl::StatusOr<HostTensor> Download(const DeviceTensor& tensor);
  absl::Status Download(const DeviceTensor& from, HostTensor& to);
  // From and to a dense array of the caller's, of the tensor's size.
  absl::Status Upload(std::span<const std::byte> from, const DeviceTensor& to);
  absl::Status Download(const DeviceTensor& from, std::span<std::byte> to);

  struct Tensors {
    std::vector<DeviceTensor> inputs;
    std::vector<DeviceTensor> outputs;
  };
  // Uploads the inputs, and allocates the operation's outputs.
  absl::StatusOr<Tensors> MakeResident(const GPUOperation& operation, const std::vector<HostTensor>& inputs);

  // Compiles what is not cached, and records the operation on these tensors, to be run any number of times.
  // `inputs` are those of its definition that are not constants, in order. An output may overlap no other
  // tensor.
  absl::StatusOr<std::unique_ptr<Recording>> Record(const GPUOperation& operation,
                                                    const std::vector<DeviceTensor>& inputs,
                                                    const std::vector<DeviceTensor>& outputs,
                                                    const std::optional<Launch>& launch = std::nullopt);

  // Record in two halves, for several operations that run in order. They share their scratch memory.
  struct Call {
    const GPUOperation* operation;
    std::vector<DeviceTensor> inputs;
    std::vector<DeviceTensor> outputs;
    std::optional<Launch> launch;
    // Starts its error, if any.
    std::string context;
  };
  struct Sequence {
    std::vector<Dispatch> dispatches;
    // For each call, where its dispatches end.
    std::vector<size_t> ends;
    // Of constants and scratch.
    int64_t own_bytes = 0;
  };
  absl::StatusOr<Sequence> Bind(const std::vector<Call>& calls);
  // Takes any part of a sequence of this runtime, and marks the dispatches that wait or start a submission.
  absl::StatusOr<std::unique_ptr<Recording>> RecordDispatches(std::vector<Dispatch>& dispatches);
  absl::StatusOr<std::unique_ptr<Recording>> RecordDispatches(std::vector<Dispatch>&& dispatches) {
    return RecordDispatches(dispatches);
  }

  // Uploads `sources` to `inputs`, runs a recording of this runtime, and downloads `outputs` to `targets`,
  // with as few waits as the device allows. An empty array leaves a tensor over the host's own buffer alone.
  absl::Status Exchange(std::span<const std::span<const std::byte>> sources,
                        const std::vector<DeviceTensor>& inputs, Recording& recording,
                        const std::vector<DeviceTensor>& outputs,
                        std::span<const std::span<std::byte>> targets);

  // Times the operation's launches on these tensors, whose outputs it overwrites, and returns the fastest.
  // From then on Record uses it for operations of that name, types and shapes; with a cache folder, in later
  // processes too.
  absl::StatusOr<Launch> Tune(const GPUOperation& operation, const std::vector<DeviceTensor>& inputs,
                              const std::vector<DeviceTensor>& outputs, const TuneOptions& options = {});
  std::optional<Launch> TunedLaunchOf(const GPUOperation& operation);
  // The tuned launch if there is one, else the default.
  Launch LaunchOf(const GPUOperation& operation);

  // Uploads, records, runs and downloads an operation with one output.
  absl::StatusOr<HostTensor> Run(const GPUOperation& operation, const std::vector<HostTensor>& inputs,
                                 const std::optional<Launch>& launch = std::nullopt);

 private:
  struct Binder;

  Runtime(std::unique_ptr<Device> device, const RuntimeOptions& options);

  absl::Status CheckTensors(const GPUOperation& operation, const std::vector<DeviceTensor>& inputs,
                            const std::vector<DeviceTensor>& outputs) const;
  absl::StatusOr<BufferView> AllocateBuffer(int64_t bytes, std::span<const std::byte> contents = {});

  std::shared_ptr<Device> device_;
  DeviceInfo info_;
  std::unique_ptr<ProgramCache> programs_;
  std::map<std::string, Launch> tuned_;
  // Kept between exchanges for their capacity.
  std::vector<Transfer<const std::byte>> writes_;
  std::vector<Transfer<std::byte>> reads_;
};

}  // namespace rung
