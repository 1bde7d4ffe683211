// Takes sweep.py's measurements through the C++ and C interfaces: rung_sweep_worker opencl|vulkan DEVICE
//
// Each line of standard input is a JSON request, and is answered by a line of standard output.

#include <rung/c/layers.h>
#include <rung/cli/json_output.h>
#include <rung/cli/mapped_file.h>
#include <rung/cli/model_request.h>
#include <rung/cli/request.h>
#include <rung/gpu/copy.h>
#include <rung/gpu/dot_peak.h>
#include <rung/gpu/timing.h>
#include <rung/tasks/check.h>

#include <absl/strings/numbers.h>

#include "c_timing.h"
#include "planning.h"

namespace rung::sweep {
namespace {

using cli::Json;

absl::StatusOr<Network> BuildNetwork(const std::vector<LayerCall>& layers) {
  const NetworkBuilder builder;
  const Layer* last = nullptr;
  for (const LayerCall& layer : layers) {
    std::vector<const Tensor*> operands;
    for (const auto& [value, is_constant] : layer.operands) {
      const std::string name = absl::StrCat(builder.Network()->size());
      RUNG_ASSIGN_OR_RETURN(
          const Layer* source,
          !value        ? LayerOr(last)
          : is_constant ? builder.Constant(*value)
                        : builder.Input(name, value->type(),
                                        {value->shape().dims().begin(), value->shape().dims().end()}));
      operands.push_back(&source->output);
    }
    RUNG_ASSIGN_OR_RETURN(last, c::AddLayer(builder, layer.kind, operands, layer.attributes));
  }
  RUNG_RETURN_IF_ERROR(builder.Output("result", last));
  return *builder.Network();
}

int64_t BytesOf(const std::vector<DeviceTensor>& tensors) {
  int64_t bytes = 0;
  for (const DeviceTensor& tensor : tensors) bytes += tensor.def().bytes();
  return bytes;
}

class Worker {
 public:
  Worker(cli::Arguments arguments, std::unique_ptr<Runtime> runtime)
      : arguments_(std::move(arguments)), runtime_(std::move(runtime)) {}

  absl::StatusOr<Json> Answer(const Json& request) {
    seconds_ = request.value("seconds", 0.0);
    const bool in_c = request.value("interface", "") == "c";
    if (request.contains("copy")) return Copy(request["copy"]);
    if (request.contains("dispatches")) return Dispatches(request["dispatches"]);
    if (request.contains("transfer")) return Transfer(request["transfer"]);
    if (request.contains("plan")) return Planning(request["plan"], request.at("size"));
    if (request.contains("model")) return Model(request["model"], in_c);
    if (!request.contains("layers")) return Peak(request.value("floats", false));
    RUNG_ASSIGN_OR_RETURN(const std::vector<LayerCall> layers, ParseLayers(request["layers"]));
    if (layers.size() == 1 && FindOperation(layers[0].kind).ok()) return Operation(layers[0], in_c);
    return Layers(layers, in_c, request.value("unfused", false));
  }

 private:
  static absl::StatusOr<Json> Reply(const absl::StatusOr<double>& microseconds) {
    RUNG_RETURN_IF_ERROR(microseconds.status());
    return Json{{"median_us", *microseconds}};
  }

  absl::StatusOr<Json> Time(Recording& recording) const {
    RUNG_ASSIGN_OR_RETURN(const std::vector<double> times, MedianTimes({&recording}, seconds_));
    return Reply(times[0]);
  }

  // The first is the subject. The others, and a copy of its bytes, take turns with it.
  absl::StatusOr<std::vector<double>> TimeInTurns(std::vector<Recording*> turns, int64_t bytes,
                                                  Json& reply) const {
    RUNG_ASSIGN_OR_RETURN(const auto copy, RecordFastestCopy(*runtime_, bytes));
    turns.push_back(copy.get());
    RUNG_ASSIGN_OR_RETURN(const std::vector<double> times, MedianTimes(turns, seconds_));
    reply.update(Json{{"median_us", times[0]}, {"bytes", bytes}, {"copy_us", times.back()}});
    return times;
  }

  absl::Status OpenInC() {
    if (c_device_) return absl::OkStatus();
    RUNG_ASSIGN_OR_RETURN(c_device_, OpenCDevice({arguments_.backend.c_str(), arguments_.device}));
    return absl::OkStatus();
  }

  absl::StatusOr<Json> Peak(bool of_floats) {
    RUNG_ASSIGN_OR_RETURN(const DotPeak peak, RecordDotPeak(*runtime_, of_floats));
    RUNG_ASSIGN_OR_RETURN(Json reply, Time(*peak.recording));
    const DeviceInfo& info = runtime_->info();
    reply.update(Json{{"operations", peak.operations},
                      {"device", info.name},
                      {"driver", info.driver},
                      {"software", info.is_software()}});
    return reply;
  }

  // One invocation that copies one vector.
  absl::StatusOr<std::unique_ptr<Recording>> RecordLeastDispatch() {
    RUNG_ASSIGN_OR_RETURN(const GPUOperation copy, CreateCopy(1));
    RUNG_ASSIGN_OR_RETURN(const HostTensor words, HostTensor::Zeros(copy.outputs[0]));
    return RecordResident(*runtime_, copy, {words}, Launch{.group_size = 1, .lanes = kMaxLanes});
  }

  absl::StatusOr<Json> Copy(int64_t bytes) {
    RUNG_ASSIGN_OR_RETURN(const auto copy,
                          bytes > 1 ? RecordFastestCopy(*runtime_, bytes) : RecordLeastDispatch());
    return Time(*copy);
  }

  // Each copies a vector in a few groups, so that it waits for the one before and wakes several cores.
  absl::StatusOr<Json> Dispatches(int count) {
    RUNG_ASSIGN_OR_RETURN(GPUOperation chain, CreateCopy(2 * 16 * kMaxLanes * 4));
    chain.plan = [count, copy = chain.plan](const DeviceInfo& device, const Launch& launch, Plan& plan) {
      for (int i = 0; i < count; ++i) RUNG_RETURN_IF_ERROR(copy(device, launch, plan));
      return absl::OkStatus();
    };
    RUNG_ASSIGN_OR_RETURN(const HostTensor words, HostTensor::Zeros(chain.outputs[0]));
    RUNG_ASSIGN_OR_RETURN(const auto recording, RecordResident(*runtime_, chain, {words},
                                                               Launch{.group_size = 1, .lanes = kMaxLanes}));
    return Time(*recording);
  }

  // Half of the bytes go up and half come down, around the smallest dispatch.
  absl::StatusOr<Json> Transfer(int64_t bytes) {
    RUNG_ASSIGN_OR_RETURN(const auto dispatch, RecordLeastDispatch());
    RUNG_ASSIGN_OR_RETURN(const Shape half, Shape::Create({CeilDiv(bytes, 2)}));
    RUNG_ASSIGN_OR_RETURN(const DeviceTensor in, runtime_->Allocate({DataType::kUint8, half}));
    RUNG_ASSIGN_OR_RETURN(const DeviceTensor out, runtime_->Allocate(in.def()));
    std::vector<std::byte> from(half[0], std::byte{1}), to(half[0]);
    const std::span<const std::byte> source = from;
    const std::span<std::byte> target = to;
    // Untouched pages would flatter the download.
    RUNG_RETURN_IF_ERROR(runtime_->Exchange({&source, 1}, {out}, *dispatch, {}, {}));
    HostRecording exchange([&] {
      return runtime_->Exchange({&source, 1}, {in}, *dispatch, {out}, {&target, 1});
    });
    return Time(exchange);
  }

  absl::StatusOr<Json> Planning(const std::string& graph, int layers) {
    RUNG_ASSIGN_OR_RETURN(const PlanningTimes times, TimePlanning(*runtime_, graph, layers));
    return Json{{"build_ms", times.build_ms},   {"schedule_ms", times.schedule_ms},
                {"memory_ms", times.memory_ms}, {"kernels_ms", times.kernels_ms},
                {"steps", times.steps},         {"planned_bytes", times.planned_bytes}};
  }

  absl::StatusOr<Json> Operation(const LayerCall& call, bool in_c) {
    if (in_c) {
      RUNG_RETURN_IF_ERROR(OpenInC());
      return Reply(TimeOperationInC(c_device_, call, seconds_));
    }
    RUNG_ASSIGN_OR_RETURN(const OperationSpec* spec, FindOperation(call.kind));
    Sample sample;
    RUNG_ASSIGN_OR_RETURN(sample.operation, spec->bind(call.attributes));
    for (const LayerCall::Operand& operand : call.operands) sample.inputs.push_back(*operand.value);
    RUNG_ASSIGN_OR_RETURN(const PreparedSample prepared, Prepare(sample, Parameters::kConstant));
    const GPUOperation& operation = prepared.operation;
    RUNG_ASSIGN_OR_RETURN(const auto recording, RecordResident(*runtime_, operation, prepared.inputs));
    Json reply = {{"port_bytes", prepared.inputs[0].def().bytes() + operation.outputs[0].bytes()}};
    RUNG_RETURN_IF_ERROR(TimeInTurns({recording.get()}, operation.least_bytes, reply).status());
    reply["steps"].push_back({{"kinds", call.kind},
                              {"output", operation.outputs[0].ToString()},
                              {"median_us", reply["median_us"]},
                              {"bytes", operation.least_bytes},
                              {"operations", operation.operations}});
    return reply;
  }

  // The first is the subject; a second is the same unfused.
  absl::StatusOr<Json> Replay(const std::vector<Executable*>& executables, int64_t constant_bytes = 0) const {
    std::vector<std::unique_ptr<Recording>> recordings;
    std::vector<Recording*> turns;
    for (Executable* executable : executables) {
      RUNG_ASSIGN_OR_RETURN(recordings.emplace_back(),
                            executable->RecordOn(executable->inputs(), executable->outputs()));
      turns.push_back(recordings.back().get());
    }
    Executable& subject = *executables[0];
    const int64_t port_bytes = BytesOf(subject.inputs()) + BytesOf(subject.outputs());
    Json reply = {
        {"dispatches", subject.facts().dispatches}, {"port_bytes", port_bytes}, {"steps", Json::array()}};
    int64_t bytes = 0;
    RUNG_ASSIGN_OR_RETURN(const std::vector<StepTime> steps, subject.TimeSteps(0));
    for (const StepTime& step : steps) {
      reply["steps"].push_back({{"kinds", step.kinds},
                                {"output", step.output},
                                {"median_us", step.microseconds},
                                {"bytes", step.bytes},
                                {"operations", step.operations}});
      bytes += step.bytes;
    }
    // What one step hands to the next is rung's choice, not the job's.
    if (steps.size() > 1) bytes = std::min(bytes, port_bytes + constant_bytes);
    RUNG_ASSIGN_OR_RETURN(const std::vector<double> times, TimeInTurns(turns, bytes, reply));
    if (executables.size() > 1)
      reply.update(
          Json{{"unfused_us", times[1]}, {"unfused_dispatches", executables[1]->facts().dispatches}});
    return reply;
  }

  absl::StatusOr<Executable> Load(const Network& network, const std::vector<HostTensor>& inputs, bool fuse) {
    RUNG_ASSIGN_OR_RETURN(Executable executable, Executable::Compile(*runtime_, network, {.fuse = fuse}));
    for (size_t i = 0; i < inputs.size(); ++i)
      RUNG_RETURN_IF_ERROR(runtime_->Upload(inputs[i], executable.inputs()[i]));
    return executable;
  }

  absl::StatusOr<Json> Layers(const std::vector<LayerCall>& layers, bool in_c, bool beside_unfused) {
    if (in_c) {
      RUNG_RETURN_IF_ERROR(OpenInC());
      return Reply(TimeNetworkInC(c_device_, layers, seconds_));
    }
    RUNG_ASSIGN_OR_RETURN(const Network network, BuildNetwork(layers));
    RUNG_ASSIGN_OR_RETURN(Executable fused, Load(network, InputsOf(layers), true));
    if (!beside_unfused) return Replay({&fused});
    RUNG_ASSIGN_OR_RETURN(Executable unfused, Load(network, InputsOf(layers), false));
    return Replay({&fused, &unfused});
  }

  absl::StatusOr<Json> Model(const std::string& path, bool in_c) {
    arguments_.model = path;
    RUNG_ASSIGN_OR_RETURN(const cli::ModelRequest request,
                          cli::ParseModelRequest(arguments_, cli::Inputs::kOptional));
    RUNG_ASSIGN_OR_RETURN(const cli::MappedFile file, cli::MappedFile::Open(path));
    if (in_c) {
      RUNG_RETURN_IF_ERROR(OpenInC());
      return Reply(TimeModelInC(c_device_, file.bytes(), request.inputs, seconds_));
    }
    RUNG_ASSIGN_OR_RETURN(cli::ModelRun run, cli::ModelRun::Create(*runtime_, request));
    RUNG_RETURN_IF_ERROR(run.Run());
    return Replay({&run.executable()}, std::ssize(file.bytes()));
  }

  cli::Arguments arguments_;
  std::unique_ptr<Runtime> runtime_;
  CDevice c_device_;
  double seconds_ = 0;
};

absl::Status Serve(std::span<char*> words) {
  cli::Arguments arguments;
  if (words.size() != 3 || !absl::SimpleAtoi(words[2], &arguments.device))
    return Invalid("usage: rung_sweep_worker opencl|vulkan DEVICE");
  arguments.backend = words[1];
  RUNG_ASSIGN_OR_RETURN(std::unique_ptr<Runtime> runtime, cli::OpenChosenRuntime(arguments));
  if (!runtime) return Invalid("the sweep needs a device");
  Worker worker(arguments, std::move(runtime));
  for (std::string line; std::getline(std::cin, line);) {
    const absl::StatusOr<Json> reply = worker.Answer(Json::parse(line));
    const Json json = reply.ok() ? *reply : Json{{"error", std::string(reply.status().message())}};
    std::cout << json.dump(-1, ' ', false, Json::error_handler_t::replace) << '\n' << std::flush;
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace rung::sweep

int main(int argc, char** argv) try {
  const absl::Status status = rung::sweep::Serve({argv, argv + argc});
  if (!status.ok()) std::cerr << status.message() << "\n";
  return status.ok() ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
