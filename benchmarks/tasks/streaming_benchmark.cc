// Each elementwise operation's speed as a share of the fastest copy kernel's, on the same bytes.

#include <rung/gpu/timing.h>
#include <rung/tasks/check.h>

#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include "../on_each_backend.h"

namespace rung {
namespace {

struct Layout {
  std::vector<int64_t> dims;
  int axis = -1;
};

// In `example`, $X is the data's shape, $P a parameter's and $A the axis.
struct Case {
  const char* label;
  const char* operation;
  std::string example;
  std::vector<Layout> layouts;
  // The least share of copy speed that rung aims for, in percent.
  int target;
  Parameters parameters = Parameters::kConstant;
};

std::vector<Case> Cases() {
  // About 4 and 64 million elements.
  const std::vector<Layout> whole = {{{4200001}}, {{1 << 26}}};
  const std::vector<Layout> last = {
      {{4, 112, 112, 96}, 3}, {{1400001, 3}, 1}, {{4201, 1001}, 1}, {{64, 112, 112, 83}, 3}};
  std::vector<Layout> axes = {
      {{4099, 1027}, 0}, {{8, 67, 7833}, 1}, {{42, 2048, 49}, 1}, {{466667, 9}, 0}, {{8192, 8192}, 0}};
  axes.insert(axes.end(), last.begin(), last.end());
  const std::string bounds = " quantization_min_val=-128 quantization_max_val=127";
  const std::string quantize = "f32:$X f32:$P i32:$P quantization_axis=$A Tout=qint8" + bounds;
  const std::string dequantize = "i8:$X f32:$P i32:$P quantization_axis=$A" + bounds;
  const std::string requantize =
      ":$X f32:$P i32:$P f32: i32: input_quantization_axis=$A Tout=qint8 input_quantization_min_val=-128"
      " input_quantization_max_val=127 output_quantization_min_val=-128 output_quantization_max_val=127";
  return {
      {"QuantizeAndDequantize", "QuantizeAndDequantize", "f32:$X min=-6 max=6 scale=0.047", whole, 90},
      {"Args", "FakeQuantWithMinMaxArgs", "f32:$X", whole, 90},
      {"Args,f16", "FakeQuantWithMinMaxArgs", "f16:$X", whole, 80},
      {"Vars", "FakeQuantWithMinMaxVars", "f32:$X f32: f32:", whole, 80},
      {"Vars,dynamic", "FakeQuantWithMinMaxVars", "f32:$X f32: f32:", whole, 80, Parameters::kOnDevice},
      {"PerChannel", "FakeQuantWithMinMaxVarsPerChannel", "f32:$X f32:$P f32:$P", last, 80},
      {"V2,given", "QuantizeAndDequantizeV2", "f32:$X f32: f32: range_given=true", whole, 80},
      {"V2,given", "QuantizeAndDequantizeV2", "f32:$X f32:$P f32:$P range_given=true axis=$A", axes, 70},
      {"V2,reduced", "QuantizeAndDequantizeV2", "f32:$X f32: f32:", whole, 70},
      {"V2,reduced", "QuantizeAndDequantizeV2", "f32:$X f32: f32: axis=$A", axes, 70},
      {"Quantize", "UniformQuantize", quantize, whole, 80},
      {"Quantize,dynamic", "UniformQuantize", quantize, whole, 80, Parameters::kOnDevice},
      {"Quantize,divide", "UniformQuantize", quantize + " scale_mode=DIVIDE round_mode=HALF_TO_EVEN", whole,
       80},
      {"Quantize,i4", "UniformQuantize",
       "f32:$X f32: i32: Tout=qint4 quantization_min_val=-8 quantization_max_val=7", whole, 80},
      {"Quantize", "UniformQuantize", quantize, axes, 70},
      {"Dequantize", "UniformDequantize", dequantize, whole, 80},
      {"Dequantize,i4", "UniformDequantize", "i4:$X f32: i32:" + bounds, whole, 80},
      {"Dequantize", "UniformDequantize", dequantize, axes, 70},
      {"Requantize,i8", "UniformRequantize", "i8" + requantize, whole, 50},
      {"Requantize,i8", "UniformRequantize", "i8" + requantize, axes, 50},
      {"Requantize,i32", "UniformRequantize", "i32" + requantize, whole, 50},
      {"Requantize,i32", "UniformRequantize", "i32" + requantize, last, 50},
  };
}

absl::Status Measure(Runtime& runtime, const Case& test, const Layout& layout, benchmark::State& state) {
  RUNG_ASSIGN_OR_RETURN(const OperationSpec* spec, FindOperation(test.operation));
  const std::string example = absl::StrReplaceAll(
      test.example, {{"$X", absl::StrJoin(layout.dims, "x")},
                     {"$P", layout.axis < 0 ? "" : absl::StrCat(layout.dims[layout.axis])},
                     {"$A", absl::StrCat(layout.axis)}});
  RUNG_ASSIGN_OR_RETURN(const Sample sample, RandomSample(*spec, example, 1));
  RUNG_ASSIGN_OR_RETURN(const PreparedSample prepared, Prepare(sample, test.parameters));
  RUNG_ASSIGN_OR_RETURN(const SpeedBesideCopy speed,
                        TimeBesideCopy(runtime, prepared.operation, prepared.inputs, 0.2));
  while (state.KeepRunning()) state.SetIterationTime(speed.median_us / 1e6);
  state.counters["GB/s"] =
      std::round(static_cast<double>(prepared.operation.least_bytes) / speed.median_us / 100) / 10;
  state.counters["%copy"] = std::round(100 * speed.copy_median_us / speed.median_us);
  state.counters["%target"] = test.target;
  return absl::OkStatus();
}

void AddBenchmarks(Backend backend, Runtime& runtime) {
  for (const Case& test : Cases()) {
    for (const Layout& layout : test.layouts) {
      Register(absl::StrCat(NameOf(backend), "/", test.label, "/", absl::StrJoin(layout.dims, "x"),
                            layout.axis < 0 ? "" : absl::StrCat("@", layout.axis)),
               [&runtime, test, layout](benchmark::State& state) {
                 return Measure(runtime, test, layout, state);
               });
    }
  }
}

}  // namespace
}  // namespace rung

int main(int argc, char** argv) { return rung::RunOnEachBackend(argc, argv, rung::AddBenchmarks); }
