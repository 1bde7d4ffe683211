#include <rung/cli/model_timing.h>

#include <rung/cli/chosen_device.h>
#include <rung/cli/output.h>
#include <rung/cli/scratch_folder.h>
#include <rung/gpu/dot_peak.h>
#include <rung/gpu/timing.h>

#include <chrono>
#include <iostream>
#include <map>

namespace rung::cli {
namespace {

constexpr double kSeconds = 0.5;
constexpr double kCeilingSeconds = 0.02;

struct Started {
  std::unique_ptr<Runtime> runtime;
  ModelRun run;
  double milliseconds = 0;
};

absl::StatusOr<Started> Start(const ModelRequest& request, const Arguments& arguments,
                              const std::optional<std::string>& cache_folder,
                              const CompileOptions& options = {}) {
  const auto begin = std::chrono::steady_clock::now();
  RUNG_ASSIGN_OR_RETURN(std::unique_ptr<Runtime> runtime, OpenChosenRuntime(arguments, cache_folder));
  RUNG_ASSIGN_OR_RETURN(ModelRun run, ModelRun::Create(*runtime, request, options));
  RUNG_RETURN_IF_ERROR(run.Run());
  const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - begin;
  return Started{std::move(runtime), std::move(run), time.count()};
}

// In a cache of their own, so that the user's is neither emptied nor relied on.
absl::Status TimeStarts(const ModelRequest& request, const Arguments& arguments, ModelTiming& timing) {
  std::error_code error;
  const std::filesystem::path parent = std::filesystem::temp_directory_path(error);
  if (error) return absl::ErrnoToStatus(error.value(), "there is no folder for temporary files");
  RUNG_ASSIGN_OR_RETURN(const ScratchFolder cache, MakeScratchFolder(parent));
  for (double* milliseconds : {&timing.cold_start_ms, &timing.warm_start_ms}) {
    RUNG_ASSIGN_OR_RETURN(const Started started, Start(request, arguments, cache->string()));
    *milliseconds = started.milliseconds;
    timing.programs = std::max(timing.programs, started.runtime->compilations());
  }
  return absl::OkStatus();
}

class Replay final : public Recording {
 public:
  explicit Replay(Executable& executable) : executable_(executable) {}

  absl::Status Run() override { return executable_.Replay(); }
  absl::StatusOr<double> RunTimed() override { return executable_.ReplayTimed(); }

 private:
  Executable& executable_;
};

absl::Status TimeRuns(Started& started, const ModelRequest& request, ModelTiming& timing) {
  Executable& executable = started.run.executable();
  std::vector<HostTensor> outputs = started.run.outputs();
  Replay replay(executable);
  HostRecording whole([&] { return started.run.Run(); });
  HostRecording upload([&] {
    absl::Status status;
    for (size_t i = 0; i < request.inputs.size(); ++i)
      status.Update(started.runtime->Upload(request.inputs[i], executable.inputs()[i]));
    return status;
  });
  HostRecording download([&] {
    absl::Status status;
    for (size_t i = 0; i < outputs.size(); ++i)
      status.Update(started.runtime->Download(executable.outputs()[i], outputs[i]));
    return status;
  });
  RUNG_ASSIGN_OR_RETURN(const std::vector<double> times,
                        MedianTimes({&upload, &replay, &download, &whole}, kSeconds));
  timing.upload_us = times[0];
  timing.median_us = times[1];
  timing.download_us = times[2];
  timing.with_transfers_us = times[3];
  return absl::OkStatus();
}

// Copies are timed at sizes a factor apart, and interpolated.
class CopyTimes {
 public:
  explicit CopyTimes(Runtime& runtime) : runtime_(runtime) {}

  absl::StatusOr<double> Of(int64_t bytes) {
    if (bytes <= kLeastBytes) return Measured(kLeastBytes);
    int64_t below = kLeastBytes;
    while (below * kFactor < std::min(bytes, kMostBytes)) below *= kFactor;
    RUNG_ASSIGN_OR_RETURN(const double low, Measured(below));
    RUNG_ASSIGN_OR_RETURN(const double high, Measured(below * kFactor));
    return low +
           (high - low) * static_cast<double>(bytes - below) / static_cast<double>(below * (kFactor - 1));
  }

 private:
  static constexpr int64_t kLeastBytes = 16 << 10;
  static constexpr int64_t kMostBytes = 64 << 20;
  static constexpr int kFactor = 4;

  absl::StatusOr<double> Measured(int64_t bytes) {
    if (!times_.contains(bytes)) {
      RUNG_ASSIGN_OR_RETURN(const std::unique_ptr<Recording> copy, RecordFastestCopy(runtime_, bytes));
      RUNG_ASSIGN_OR_RETURN(const std::vector<double> times, MedianTimes({copy.get()}, kCeilingSeconds));
      times_[bytes] = times[0];
    }
    return times_[bytes];
  }

  Runtime& runtime_;
  std::map<int64_t, double> times_;
};

absl::Status FindShares(Runtime& runtime, ModelTiming& timing) {
  RUNG_ASSIGN_OR_RETURN(const DotPeak peak, RecordDotPeak(runtime));
  RUNG_ASSIGN_OR_RETURN(const std::vector<double> peak_us,
                        MedianTimes({peak.recording.get()}, kCeilingSeconds));
  CopyTimes copies(runtime);
  for (const StepTime& step : timing.steps) {
    RUNG_ASSIGN_OR_RETURN(const double copy_us, copies.Of(step.bytes));
    const double arithmetic_us = static_cast<double>(step.operations) * peak_us[0] / peak.operations;
    timing.shares.push_back({step.microseconds > 0 ? std::max(copy_us, arithmetic_us) / step.microseconds : 0,
                             arithmetic_us > copy_us});
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<ModelTiming> TimeModel(const ModelRequest& request, const Arguments& arguments) {
  ModelTiming timing;
  RUNG_RETURN_IF_ERROR(TimeStarts(request, arguments, timing));
  CompileOptions options;
  if (arguments.tune) options.tune = TuneOptions{arguments.tune_seconds, ShowTuning};
  // The user's cache holds the tuned launches.
  absl::StatusOr<Started> started = Start(request, arguments, std::nullopt, options);
  if (arguments.tune) std::cerr << "\n";
  RUNG_RETURN_IF_ERROR(started.status());
  timing.device = started->runtime->info();
  timing.facts = started->run.executable().facts();
  RUNG_RETURN_IF_ERROR(TimeRuns(*started, request, timing));
  RUNG_ASSIGN_OR_RETURN(timing.steps, started->run.executable().TimeSteps(kSeconds));
  RUNG_RETURN_IF_ERROR(FindShares(*started->runtime, timing));
  return timing;
}

}  // namespace rung::cli
