#include <rung/gpu/timing.h>

#include <rung/gpu/copy.h>

#include <algorithm>
#include <chrono>

namespace rung {

absl::StatusOr<double> HostRecording::RunTimed() {
  const auto start = std::chrono::steady_clock::now();
  RUNG_RETURN_IF_ERROR(work_());
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
}

absl::StatusOr<std::vector<double>> MedianTimes(const std::vector<Recording*>& recordings, double seconds) {
  // The first run may compile, and touches each page for the first time.
  for (Recording* recording : recordings) RUNG_RETURN_IF_ERROR(recording->Run());
  std::vector<std::vector<double>> samples(recordings.size());
  const auto end = std::chrono::steady_clock::now() + std::chrono::duration<double>(seconds);
  for (int round = 0; round < 5 || (round < 10000 && std::chrono::steady_clock::now() < end); ++round) {
    for (size_t i = 0; i < recordings.size(); ++i) {
      RUNG_ASSIGN_OR_RETURN(const double microseconds, recordings[i]->RunTimed());
      samples[i].push_back(microseconds);
    }
  }
  std::vector<double> medians;
  for (std::vector<double>& times : samples) {
    std::sort(times.begin(), times.end());
    medians.push_back(times[times.size() / 2]);
  }
  return medians;
}

absl::StatusOr<std::unique_ptr<Recording>> RecordFastestCopy(Runtime& runtime, int64_t bytes) {
  RUNG_ASSIGN_OR_RETURN(const GPUOperation copy, CreateCopy(bytes));
  // Zeros would flatter it: a CPU may map them all to one page, and a GPU may compress them.
  RUNG_ASSIGN_OR_RETURN(HostTensor noise, HostTensor::Zeros(copy.outputs[0]));
  for (int64_t i = 0, count = noise.size(); i < count; ++i)
    noise.SetInt(i, static_cast<int32_t>(i * 2654435761));
  RUNG_ASSIGN_OR_RETURN(const DeviceTensor source, runtime.Upload(noise));
  RUNG_ASSIGN_OR_RETURN(const DeviceTensor destination, runtime.Allocate(copy.outputs[0]));
  std::vector<std::unique_ptr<Recording>> candidates;
  std::vector<Recording*> pointers;
  for (const Launch& launch : copy.launches(runtime.info())) {
    RUNG_ASSIGN_OR_RETURN(std::unique_ptr<Recording> candidate,
                          runtime.Record(copy, {source}, {destination}, launch));
    pointers.push_back(candidate.get());
    candidates.push_back(std::move(candidate));
  }
  RUNG_ASSIGN_OR_RETURN(const std::vector<double> times, MedianTimes(pointers, 0.1));
  return std::move(candidates[std::min_element(times.begin(), times.end()) - times.begin()]);
}

absl::StatusOr<std::unique_ptr<Recording>> RecordResident(Runtime& runtime, const GPUOperation& operation,
                                                          const std::vector<HostTensor>& inputs,
                                                          const std::optional<Launch>& launch) {
  RUNG_ASSIGN_OR_RETURN(const Runtime::Tensors tensors, runtime.MakeResident(operation, inputs));
  return runtime.Record(operation, tensors.inputs, tensors.outputs, launch);
}

absl::StatusOr<SpeedBesideCopy> TimeBesideCopy(Runtime& runtime, const GPUOperation& operation,
                                               const std::vector<HostTensor>& inputs, double seconds) {
  RUNG_ASSIGN_OR_RETURN(const std::unique_ptr<Recording> subject, RecordResident(runtime, operation, inputs));
  RUNG_ASSIGN_OR_RETURN(const std::unique_ptr<Recording> copy,
                        RecordFastestCopy(runtime, operation.least_bytes));
  RUNG_ASSIGN_OR_RETURN(const std::vector<double> times, MedianTimes({subject.get(), copy.get()}, seconds));
  return SpeedBesideCopy{times[0], times[1]};
}

}  // namespace rung
