#include <rung/cli/json_output.h>
#include <rung/cli/output.h>
#include <rung/cli/request.h>
#include <rung/gpu/timing.h>

#include <cstdio>

namespace rung::cli {
namespace {

constexpr double kSeconds = 0.5;

absl::StatusOr<SpeedBesideCopy> TimeReference(const Request& request) {
  const std::vector<char> source(request.operation().least_bytes / 2, 1);
  std::vector<char> destination(source.size());
  HostRecording reference(
      [&] { return request.sample().operation.reference(request.sample().inputs).status(); });
  HostRecording copy([&] {
    std::copy(source.begin(), source.end(), destination.begin());
    return absl::OkStatus();
  });
  RUNG_ASSIGN_OR_RETURN(const std::vector<double> times, MedianTimes({&reference, &copy}, kSeconds));
  return SpeedBesideCopy{times[0], times[1]};
}

absl::Status Tune(Runtime& runtime, const Request& request, double seconds) {
  RUNG_ASSIGN_OR_RETURN(const Runtime::Tensors tensors,
                        runtime.MakeResident(request.operation(), request.inputs()));
  absl::Status status =
      runtime.Tune(request.operation(), tensors.inputs, tensors.outputs, {seconds, ShowTuning}).status();
  std::fprintf(stderr, "\n");
  return status;
}

}  // namespace

absl::Status BenchCommand(const Arguments& arguments) {
  RUNG_ASSIGN_OR_RETURN(Request request, Request::Parse(arguments));
  RUNG_ASSIGN_OR_RETURN(const std::unique_ptr<Runtime> runtime, OpenChosenRuntime(arguments));
  RUNG_RETURN_IF_ERROR(request.FillData(runtime.get()));
  if (arguments.tune && runtime) RUNG_RETURN_IF_ERROR(Tune(*runtime, request, arguments.tune_seconds));
  RUNG_ASSIGN_OR_RETURN(const SpeedBesideCopy speed,
                        runtime ? TimeBesideCopy(*runtime, request.operation(), request.inputs(), kSeconds)
                                : TimeReference(request));
  const int64_t bytes = request.operation().least_bytes;
  if (arguments.json) {
    PrintJson({{"operation", arguments.operation},
               {"backend", runtime ? NameOf(BackendOf(runtime->info())) : "reference"},
               {"device", runtime ? runtime->info().name : "reference"},
               {"software", !runtime || runtime->info().is_software()},
               {"launch", runtime ? runtime->LaunchOf(request.operation()).ToString() : ""},
               {"bytes", bytes},
               {"median_us", speed.median_us},
               {"copy_median_us", speed.copy_median_us}});
    return absl::OkStatus();
  }
  std::printf("%s of %s on %s\n", arguments.operation.c_str(), request.inputs()[0].def().ToString().c_str(),
              runtime ? DescribeDevice(runtime->info()).c_str() : "the scalar reference");
  if (request.operation().outputs[0].bytes() == 0) {
    std::printf("  nothing to time\n");
  } else {
    std::printf("  %.1f us, %.1f GB/s: %.0f%% of the speed of a copy (%.1f us)\n", speed.median_us,
                static_cast<double>(bytes) / speed.median_us / 1000,
                100 * speed.copy_median_us / speed.median_us, speed.copy_median_us);
  }
  return absl::OkStatus();
}

}  // namespace rung::cli
