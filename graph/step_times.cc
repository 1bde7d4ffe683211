#include <rung/graph/step_times.h>

#include <absl/strings/escaping.h>
#include <absl/strings/str_format.h>
#include <nlohmann/json.hpp>

namespace rung {

std::string FormatTable(const std::vector<StepTime>& steps) {
  double total = 0;
  for (const StepTime& step : steps) total += step.microseconds;
  std::string table =
      absl::StrFormat("%10s %6s %8s %8s  %-26s %s\n", "us", "%", "GB/s", "GOP/s", "output", "layers");
  for (const StepTime& step : steps) {
    const double nanoseconds = std::max(1000 * step.microseconds, 1.0);
    absl::StrAppendFormat(&table, "%10.1f %6.1f %8.1f %8.1f  %-26s %s (%s)\n", step.microseconds,
                          total > 0 ? 100 * step.microseconds / total : 0, step.bytes / nanoseconds,
                          step.operations / nanoseconds, step.output, absl::Utf8SafeCEscape(step.name),
                          absl::Utf8SafeCEscape(step.kinds));
  }
  return table + absl::StrFormat("%10.1f in all\n", total);
}

std::string FormatChromeTrace(const std::vector<StepTime>& steps) {
  nlohmann::json events = nlohmann::json::array();
  double start = 0;
  for (const StepTime& step : steps) {
    events.push_back(
        {{"name", step.name},
         {"cat", step.kinds},
         {"ph", "X"},
         {"pid", 0},
         {"tid", 0},
         {"ts", start},
         {"dur", step.microseconds},
         {"args", {{"output", step.output}, {"bytes", step.bytes}, {"operations", step.operations}}}});
    start += step.microseconds;
  }
  return nlohmann::json{{"traceEvents", events}}.dump(1, ' ', false,
                                                      nlohmann::json::error_handler_t::replace) +
         "\n";
}

}  // namespace rung
