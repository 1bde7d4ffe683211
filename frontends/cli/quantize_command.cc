#include <rung/cli/commands.h>
#include <rung/cli/mapped_file.h>
#include <rung/cli/output.h>
#include <rung/gpu/atomic_file.h>
#include <rung/litert/quantize.h>

#include <absl/strings/escaping.h>
#include <absl/strings/str_format.h>

namespace rung::cli {
namespace {

void PrintRow(const litert::WeightsReport& weights) {
  const std::string index = weights.subgraph == 0 ? absl::StrCat(weights.tensor)
                                                  : absl::StrCat(weights.subgraph, ":", weights.tensor);
  const std::string name = absl::CEscape(weights.name);
  absl::PrintF("%6s %-18s %10d ", index, weights.shape.ToString(), weights.bytes_before);
  if (weights.kept_because.empty()) {
    absl::PrintF("%10d %6d %10.2e %8.2f%%  %s\n", weights.bytes_after, weights.scales, weights.max_error,
                 100 * weights.relative_error, name);
  } else {
    absl::PrintF("%-38s  %s\n", "  kept: " + weights.kept_because, name);
  }
}

}  // namespace

absl::Status QuantizeCommand(const Arguments& arguments) {
  RUNG_ASSIGN_OR_RETURN(const MappedFile file, MappedFile::Open(arguments.model));
  const absl::StatusOr<litert::QuantizedModel> model =
      litert::QuantizeModel(file.bytes(), {.per_tensor = arguments.per_tensor});
  RUNG_RETURN_IF_ERROR(WithContext(arguments.model, model.status()));
  absl::PrintF("%6s %-18s %10s %10s %6s %10s %9s  %s\n", "Tensor", "Shape", "Bytes", "As int8", "Scales",
               "Max error", "RMS error", "Name");
  int quantized = 0;
  for (const litert::WeightsReport& weights : model->weights) {
    PrintRow(weights);
    quantized += weights.kept_because.empty();
  }
  absl::PrintF("Quantized %d of %d: the file goes from %d to %d bytes (%.1f%%)\n", quantized,
               model->weights.size(), file.bytes().size(), model->file.size(),
               100.0 * model->file.size() / file.bytes().size());
  // A command that fails leaves no output, so the report is written first.
  RUNG_RETURN_IF_ERROR(FlushOutput());
  return WriteFileAtomically(arguments.output, {model->file});
}

}  // namespace rung::cli
