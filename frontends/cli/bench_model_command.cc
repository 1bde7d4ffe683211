#include <rung/backends/devices.h>
#include <rung/cli/json_output.h>
#include <rung/cli/model_timing.h>
#include <rung/cli/output.h>
#include <rung/gpu/atomic_file.h>
#include <rung/gpu/timing.h>

#include <absl/strings/escaping.h>
#include <absl/strings/str_format.h>

namespace rung::cli {
namespace {

const char* CeilingName(const CeilingShare& share) {
  return share.is_arithmetic ? "arithmetic" : "bandwidth";
}

Json ToJson(const std::string& model, const ModelTiming& timing) {
  Json layers = Json::array();
  for (size_t i = 0; i < timing.steps.size(); ++i) {
    const StepTime& step = timing.steps[i];
    layers.push_back({{"name", step.name},
                      {"kinds", step.kinds},
                      {"output", step.output},
                      {"median_us", step.microseconds},
                      {"bytes", step.bytes},
                      {"operations", step.operations},
                      {"ceiling", CeilingName(timing.shares[i])},
                      {"share_of_ceiling", timing.shares[i].share}});
  }
  return {{"model", model},
          {"backend", NameOf(BackendOf(timing.device))},
          {"device", timing.device.name},
          {"software", timing.device.is_software()},
          {"median_us", timing.median_us},
          {"dispatches", timing.facts.dispatches},
          {"device_bytes", timing.facts.device_bytes},
          {"planned_bytes", timing.facts.planned_bytes},
          {"with_transfers_us", timing.with_transfers_us},
          {"upload_us", timing.upload_us},
          {"download_us", timing.download_us},
          {"cold_start_ms", timing.cold_start_ms},
          {"warm_start_ms", timing.warm_start_ms},
          {"programs", timing.programs},
          {"layers", layers}};
}

void PrintTable(const std::string& model, const ModelTiming& timing) {
  absl::PrintF("%s on %s\n\n%10s %6s  %-16s %-22s %s\n", model, DescribeDevice(timing.device), "us", "Time",
               "Of its ceiling", "Output", "Layers");
  double total = 0;
  for (const StepTime& step : timing.steps) total += step.microseconds;
  for (size_t i = 0; i < timing.steps.size(); ++i) {
    const StepTime& step = timing.steps[i];
    absl::PrintF("%10.1f %5.1f%%  %3.0f%% %-11s %-22s %s\n", step.microseconds,
                 total > 0 ? 100 * step.microseconds / total : 0, 100 * timing.shares[i].share,
                 CeilingName(timing.shares[i]), step.output, absl::CEscape(step.name));
  }
  absl::PrintF("\nOn the device   %.1f us in %d dispatches\n", timing.median_us, timing.facts.dispatches);
  absl::PrintF("With transfers  %.1f us; alone, the upload takes %.1f us and the download %.1f us\n",
               timing.with_transfers_us, timing.upload_us, timing.download_us);
  absl::PrintF("Start           %.0f ms cold, compiling %d programs; %.0f ms warm\n", timing.cold_start_ms,
               timing.programs, timing.warm_start_ms);
  absl::PrintF("Device memory   %d bytes, of which %d are between layers\n", timing.facts.device_bytes,
               timing.facts.planned_bytes);
}

absl::Status BenchReference(const ModelRequest& request, const Arguments& arguments) {
  if (!arguments.trace.empty())
    return {kWrongUsage, "--trace shows a device's time; choose opencl or vulkan"};
  HostRecording reference([&] { return litert::RunReference(request.model, request.inputs).status(); });
  RUNG_ASSIGN_OR_RETURN(const std::vector<double> times, MedianTimes({&reference}, 0));
  if (arguments.json) {
    PrintJson({{"model", arguments.model},
               {"backend", "reference"},
               {"device", "reference"},
               {"software", true},
               {"median_us", times[0]},
               {"dispatches", 0},
               {"device_bytes", 0}});
  } else {
    absl::PrintF("%s on the scalar reference\n  %.1f us\n", arguments.model, times[0]);
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status BenchModelCommand(const Arguments& arguments) {
  RUNG_ASSIGN_OR_RETURN(const ModelRequest request, ParseModelRequest(arguments, Inputs::kOptional));
  if (arguments.backend == "reference") return BenchReference(request, arguments);
  RUNG_ASSIGN_OR_RETURN(const ModelTiming timing, TimeModel(request, arguments));
  if (arguments.json) {
    PrintJson(ToJson(arguments.model, timing));
  } else {
    PrintTable(arguments.model, timing);
  }
  RUNG_RETURN_IF_ERROR(FlushOutput());
  return arguments.trace.empty() ? absl::OkStatus()
                                 : WriteFileAtomically(arguments.trace, {FormatChromeTrace(timing.steps)});
}

}  // namespace rung::cli
