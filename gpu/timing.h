#pragma once

#include <rung/gpu/runtime.h>

#include <memory>
#include <vector>

namespace rung {

// Work on the host, timed by the host's clock.
class HostRecording final : public Recording {
 public:
  explicit HostRecording(std::function<absl::Status()> work) : work_(std::move(work)) {}

  absl::Status Run() override { return work_(); }
  absl::StatusOr<double> RunTimed() override;

 private:
  std::function<absl::Status()> work_;
};

// The median time of each recording, in microseconds. They take turns, so that all meet the same
// clocks and caches, for about `seconds` and at least five rounds.
absl::StatusOr<std::vector<double>> MedianTimes(const std::vector<Recording*>& recordings, double seconds);

// Records the fastest of the copy kernels that read and write `bytes` in all.
absl::StatusOr<std::unique_ptr<Recording>> RecordFastestCopy(Runtime& runtime, int64_t bytes);

// Uploads `inputs`, allocates the outputs, and records the operation on them.
absl::StatusOr<std::unique_ptr<Recording>> RecordResident(Runtime& runtime, const GPUOperation& operation,
                                                          const std::vector<HostTensor>& inputs,
                                                          const std::optional<Launch>& launch = std::nullopt);

struct SpeedBesideCopy {
  double median_us = 0;
  double copy_median_us = 0;
};

// Times the operation, its data resident, in turns with the fastest copy of its least_bytes.
absl::StatusOr<SpeedBesideCopy> TimeBesideCopy(Runtime& runtime, const GPUOperation& operation,
                                               const std::vector<HostTensor>& inputs, double seconds);

}  // namespace rung
