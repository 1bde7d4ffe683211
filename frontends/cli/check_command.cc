#include <rung/cli/chosen_device.h>
#include <rung/cli/model_request.h>
#include <rung/cli/output.h>
#include <rung/graph/reference.h>
#include <rung/tasks/check.h>

#include <absl/strings/escaping.h>

#include <unistd.h>

#include <cinttypes>
#include <cstdio>
#include <map>

namespace rung::cli {
namespace {

constexpr const char* kExhaustiveOperations[] = {"QuantizeAndDequantize", "FakeQuantWithMinMaxVars",
                                                 "UniformQuantize"};

// On a terminal, a line that the next one replaces. In a log, the rows of the table are progress enough.
void ShowProgress(const std::string& label, double share) {
  if (isatty(STDERR_FILENO)) std::fprintf(stderr, "\r%-52s %3.0f%%\r", label.c_str(), 100 * share);
}

// Returns whether it passed.
bool PrintRow(const std::string& label, const absl::StatusOr<Comparison>& result) {
  const Comparison counts = result.value_or(Comparison());
  const std::string verdict = !result.ok()           ? absl::StrCat("FAILED: ", result.status().message())
                              : counts.differing > 0 ? "DIFFERS: " + counts.first_difference
                              : counts.is_exact      ? "exact"
                                                     : "within its bound";
  std::printf("%-40s %12" PRId64 " %10" PRId64 "  %s\n", label.c_str(), counts.elements, counts.differing,
              verdict.c_str());
  std::fflush(stdout);
  return result.ok() && counts.differing == 0;
}

absl::StatusOr<Comparison> CheckExamples(Runtime& runtime, const OperationSpec& spec) {
  Comparison total;
  for (size_t i = 0; i < spec.examples.size(); ++i) {
    ShowProgress(spec.name, static_cast<double>(i) / static_cast<double>(spec.examples.size()));
    RUNG_ASSIGN_OR_RETURN(Comparison comparison, CheckExample(runtime, spec, spec.examples[i]));
    absl::StrAppend(&comparison.first_difference, ", for ", spec.examples[i]);
    total.Add(comparison);
  }
  return total;
}

// Also prints the head of the table.
absl::StatusOr<std::unique_ptr<Runtime>> OpenDeviceToCheck(const Arguments& arguments, const char* heading) {
  RUNG_ASSIGN_OR_RETURN(std::unique_ptr<Runtime> runtime, OpenChosenRuntime(arguments));
  if (!runtime)
    return absl::Status(kWrongUsage, "check compares a device with the reference; choose opencl or vulkan");
  std::printf("%s\n%s\n\n%-40s %12s %10s\n", DescribeDevice(runtime->info()).c_str(),
              runtime->info().driver.c_str(), heading, "Values", "Differing");
  return runtime;
}

}  // namespace

absl::Status CheckModelCommand(const Arguments& arguments) {
  RUNG_ASSIGN_OR_RETURN(const ModelRequest request, ParseModelRequest(arguments, Inputs::kOptional));
  RUNG_ASSIGN_OR_RETURN(const std::unique_ptr<Runtime> runtime, OpenDeviceToCheck(arguments, "Layer"));
  RUNG_ASSIGN_OR_RETURN(const std::vector<LayerComparison> layers,
                        CheckLayers(*runtime, request.model.network, request.inputs));
  // An operator is several layers of one name, which make one row.
  std::vector<std::string> names;
  std::map<std::string, Comparison> rows;
  absl::Status first;
  for (const LayerComparison& layer : layers) {
    const std::string name = absl::CEscape(layer.name);
    if (!rows.contains(name)) names.push_back(name);
    rows[name].Add(layer.comparison);
    if (layer.comparison.differing > 0) {
      first.Update(absl::InternalError(absl::StrCat("the first layer that differs is ", name, ", in ",
                                                    layer.kind, ": ", layer.comparison.first_difference)));
    }
  }
  for (const std::string& name : names) PrintRow(name, rows[name]);
  if (first.ok()) std::printf("\nNo layer differs.\n");
  return first;
}

absl::Status CheckCommand(const Arguments& arguments) {
  RUNG_ASSIGN_OR_RETURN(const std::unique_ptr<Runtime> runtime, OpenDeviceToCheck(arguments, "Operation"));
  int failures = 0;
  for (const OperationSpec& spec : Operations())
    failures += !PrintRow(spec.name, CheckExamples(*runtime, spec));
  if (arguments.exhaustive) {
    for (const char* name : kExhaustiveOperations) {
      RUNG_ASSIGN_OR_RETURN(const OperationSpec* spec, FindOperation(name));
      const std::string label = spec->name + ", every float";
      if (!isatty(STDERR_FILENO))
        std::fprintf(stderr, "rung: checking %s; this takes minutes\n", label.c_str());
      failures += !PrintRow(
          label, CheckEveryFloat(*runtime, *spec, [&](double share) { ShowProgress(label, share); }));
    }
  }
  return failures == 0 ? absl::OkStatus() : absl::InternalError(absl::StrCat(failures, " checks failed"));
}

}  // namespace rung::cli
