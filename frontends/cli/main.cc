#include <rung/cli/commands.h>
#include <rung/cli/output.h>
#include <rung/tasks/operation_table.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include <csignal>
#include <iostream>

namespace rung::cli {
namespace {

constexpr int kFailureExit = 1;
constexpr int kUsageExit = 2;

constexpr const char* kInputsHelp =
    "An INPUT is a .npy file, or a type and shape for seeded random data: f32:1x112x112x96, i8:4096x4096,\n"
    "or f32: for a scalar. The types are f32, f16, i32, i16, i8, u8 and i4.\n\n";

std::string OperationsHelp() {
  std::string text = "Operations, with their inputs and attributes:\n";
  for (const OperationSpec& spec : Operations())
    absl::StrAppend(&text, "  ", spec.name, "\n      ", spec.synopsis, "\n");
  return text;
}

void AddDeviceOptions(CLI::App& command, Arguments& arguments) {
  command
      .add_option("--backend", arguments.backend,
                  "Default: a real GPU before a CPU driver, and OpenCL before Vulkan")
      ->check(CLI::IsMember({"opencl", "vulkan", "reference"}));
  command.add_option("--device", arguments.device,
                     "The device's number within its back end; see rung devices");
}

CLI::Option* AddInexactFlag(CLI::App& command, Arguments& arguments) {
  return command.add_flag(
      "--allow-inexact", arguments.allow_inexact,
      "Use float kernels whose last bits differ from LiteRT's, even in a model with quantized activations");
}

// Operations' names are plain words.
absl::Status BenchOperationOrModel(const Arguments& arguments) {
  if (arguments.operation.find_first_of("./") == std::string::npos) {
    if (arguments.trace.empty() && !arguments.allow_inexact) return BenchCommand(arguments);
    return {kWrongUsage, "--trace and --allow-inexact are for a model"};
  }
  if (arguments.dynamic) return {kWrongUsage, "--dynamic is for an operation"};
  Arguments of_model = arguments;
  of_model.model = arguments.operation;
  return BenchModelCommand(of_model);
}

absl::Status CheckOperationsOrModel(const Arguments& arguments) {
  return arguments.model.empty() ? CheckCommand(arguments) : CheckModelCommand(arguments);
}

void AddOperation(CLI::App& command, Arguments& arguments, const char* example) {
  command.add_option("NAME", arguments.operation, "The operation")->required();
  command.add_option("INPUT", arguments.words, "Its inputs, in order, and its attributes as ATTR=VALUE");
  command.add_flag("--dynamic", arguments.dynamic,
                   "Pass the inputs after the first as device tensors, not constants");
  command.footer(absl::StrCat(kInputsHelp, OperationsHelp(), "\nExample:\n  ", example));
}

int Main(int argc, char** argv) {
  CLI::App app("Quantized tensor operations on OpenCL and Vulkan, with the CPU reference's exact bits.",
               "rung");
  app.set_version_flag("--version", RUNG_VERSION);
  app.require_subcommand(1);
  Arguments arguments;
  absl::Status status;
  const auto add = [&](const char* name, const char* summary,
                       absl::Status (*command)(const Arguments&)) -> CLI::App& {
    return *app.add_subcommand(name, summary)->callback([&, command] { status = command(arguments); });
  };

  CLI::App& devices = add("devices", "List the devices of both back ends", ListDevicesCommand);
  devices.add_flag("--json", arguments.json, "Print JSON");

  CLI::App& op = add("op", "Run an operation and save its output", OpCommand);
  AddOperation(op, arguments, "rung op FakeQuantWithMinMaxArgs x.npy -o y.npy min=-1 max=1");
  op.add_option("-o,--output", arguments.output, "The .npy file to write")->required();
  AddDeviceOptions(op, arguments);

  CLI::App& emit = add("emit", "Print an operation's kernel as the weakest device would get it", EmitCommand);
  AddOperation(emit, arguments, "rung emit FakeQuantWithMinMaxArgs f32:1024 --target glsl");
  emit.add_option("--target", arguments.target, "The language")
      ->required()
      ->check(CLI::IsMember({"opencl", "glsl", "spirv"}));
  emit.add_option("--kernel", arguments.kernel,
                  "Which of several kernels, from 0. Default: the last, which writes the output");

  CLI::App& bench =
      add("bench", "Time an operation, or a model and each of its layers", BenchOperationOrModel);
  AddOperation(bench, arguments,
               "rung bench FakeQuantWithMinMaxVarsPerChannel f32:8x112x112x96 f32:96 f32:96\n"
               "  rung bench model.tflite --trace trace.json");
  bench.get_option("NAME")->description(
      "The operation, or a .tflite file, whose inputs are by default random");
  bench.add_option("--trace", arguments.trace, "Write a model's layers as a trace for Perfetto");
  AddInexactFlag(bench, arguments);
  bench.add_flag("--json", arguments.json, "Print JSON");
  bench.add_flag("--tune", arguments.tune,
                 "First find the fastest launch, and keep it for these types and shapes");
  bench.add_option("--tune-seconds", arguments.tune_seconds, "The time budget of --tune")
      ->capture_default_str()
      ->check(CLI::NonNegativeNumber);
  AddDeviceOptions(bench, arguments);

  CLI::App& run = add("run", "Run a model and save its outputs", RunModelCommand);
  run.add_option("MODEL", arguments.model, "A .tflite file")->required();
  run.add_option("INPUT", arguments.words, "Its inputs, in order");
  run.add_option("-o,--output", arguments.output, "The folder for 0.npy, 1.npy, ...")->required();
  AddInexactFlag(run, arguments);
  AddDeviceOptions(run, arguments);
  run.footer(absl::StrCat(kInputsHelp, "Example:\n  rung run model.tflite image.npy -o outputs"));

  CLI::App& check = add("check", "Compare every operation, or each layer of a model, with its reference",
                        CheckOperationsOrModel);
  CLI::Option* checked_model = check.add_option("MODEL", arguments.model, "A .tflite file");
  check.add_option("INPUT", arguments.words, "Its inputs, in order. Default: random");
  AddInexactFlag(check, arguments)->needs(checked_model);
  check
      .add_flag("--exhaustive", arguments.exhaustive,
                "Also send all 2^32 floats through three operations (minutes)")
      ->excludes(checked_model);
  AddDeviceOptions(check, arguments);

  CLI::App& quantize = add("quantize", "Turn a model's float32 weights into int8", QuantizeCommand);
  quantize.add_option("MODEL", arguments.model, "A .tflite file")->required();
  quantize.add_option("-o,--output", arguments.output, "The .tflite file to write; it may be MODEL")
      ->required();
  quantize.add_flag("--per-tensor", arguments.per_tensor,
                    "One scale for each tensor, not for each output channel");
  quantize.footer("Example:\n  rung quantize model.tflite -o small.tflite");

  app.footer(
      "RUNG_PROFILE=minimal makes any device pose as the weakest one allowed.\n"
      "Exit status: 0 for success, 1 for a refusal or failure, 2 for wrong usage.");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kUsageExit;
  }
  if (status.ok()) status = FlushOutput();
  if (status.ok()) return 0;
  std::cerr << "rung: " << status.message() << "\n";
  return status.code() == kWrongUsage ? kUsageExit : kFailureExit;
}

}  // namespace
}  // namespace rung::cli

int main(int argc, char** argv) {
  // A write past the file size limit should fail, and be cleaned up, not kill the program.
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    return rung::cli::Main(argc, argv);
  } catch (const std::bad_alloc&) {
    std::cerr << "rung: the host is out of memory\n";
    return rung::cli::kFailureExit;
  }
}
