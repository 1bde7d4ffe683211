#include <rung/graph/executable.h>

#include <rung/codegen/printer.h>
#include <rung/gpu/argument_packing.h>
#include <rung/gpu/timing.h>
#include <rung/graph/graphviz.h>
#include <rung/graph/passes.h>
#include <rung/graph/placement.h>
#include <rung/graph/redirect.h>

#include <chrono>

namespace rung {
namespace {

// Takes the calls in order, each with an equal share of the time that is left.
absl::Status TuneCalls(Runtime& runtime, const std::vector<Runtime::Call>& calls,
                       const TuneOptions& options) {
  const auto start = std::chrono::steady_clock::now();
  const int total = static_cast<int>(calls.size());
  for (int i = 0; i < total; ++i) {
    const double left = options.budget_seconds -
                        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    if (left > 0 && !runtime.TunedLaunchOf(*calls[i].operation)) {
      RUNG_RETURN_IF_ERROR(WithContext(
          calls[i].context,
          runtime.Tune(*calls[i].operation, calls[i].inputs, calls[i].outputs, {left / (total - i)})
              .status()));
    }
    if (options.progress) options.progress(i + 1, total);
  }
  return absl::OkStatus();
}

}  // namespace

struct Executable::Sized {
  absl::Status Record(Runtime& runtime, const CompileOptions& options);

  std::vector<Shape> input_shapes;
  Graph graph;
  Schedule schedule;
  std::vector<DeviceTensor> inputs;
  std::vector<DeviceTensor> outputs;
  // Those that `sequence` binds. The above differ after Bind.
  Runtime::Tensors placed;
  Runtime::Sequence sequence;
  std::unique_ptr<Recording> recording;
  ExecutableFacts facts;
};

absl::Status Executable::Sized::Record(Runtime& runtime, const CompileOptions& options) {
  RUNG_ASSIGN_OR_RETURN(const Placement placement, Placement::Allocate(runtime, graph, schedule));
  RUNG_ASSIGN_OR_RETURN(inputs, placement.TensorsOf(graph, schedule, graph.inputs));
  RUNG_ASSIGN_OR_RETURN(outputs, placement.TensorsOf(graph, schedule, graph.outputs));
  placed = {inputs, outputs};
  std::vector<Runtime::Call> calls;
  for (const Step& step : schedule.steps) {
    Runtime::Call& call = calls.emplace_back(Runtime::Call{.operation = &step.operation});
    call.context = DescribeLayer(Join(graph, step, &Node::name), Join(graph, step, &Node::kind));
    RUNG_ASSIGN_OR_RETURN(call.inputs, placement.TensorsOf(graph, schedule, step.inputs));
    RUNG_ASSIGN_OR_RETURN(call.outputs, placement.TensorsOf(graph, schedule, step.outputs));
  }
  if (options.tune) RUNG_RETURN_IF_ERROR(TuneCalls(runtime, calls, *options.tune));
  RUNG_ASSIGN_OR_RETURN(sequence, runtime.Bind(calls));
  RUNG_ASSIGN_OR_RETURN(recording, runtime.RecordDispatches(sequence.dispatches));

  facts = {.device_bytes = placement.total_bytes() + sequence.own_bytes,
           .planned_bytes = placement.arena_bytes()};
  for (const Dispatch& dispatch : sequence.dispatches) {
    ++facts.dispatches;
    facts.barriers += dispatch.waits ? 1 : 0;
    facts.submissions += dispatch.starts_submission ? 1 : 0;
  }
  return absl::OkStatus();
}

Executable::Executable(Runtime& runtime, Network network, CompileOptions options)
    : runtime_(&runtime),
      network_(std::move(network)),
      options_(std::move(options)),
      sized_(std::make_unique<Sized>()) {}
Executable::Executable(Executable&&) noexcept = default;
Executable& Executable::operator=(Executable&&) noexcept = default;
Executable::~Executable() = default;

absl::StatusOr<Executable> Executable::Compile(Runtime& runtime, const Network& network,
                                               const CompileOptions& options) {
  if (network.outputs().empty()) return Invalid("the network has no output");
  Executable executable(runtime, network, options);
  std::vector<Shape> shapes;
  for (const Network::Port& input : network.inputs()) {
    const absl::StatusOr<Shape> shape = Shape::Create(input.tensor->shape.dims());
    if (!shape.ok()) return executable;
    shapes.push_back(*shape);
  }
  RUNG_RETURN_IF_ERROR(executable.Resize(shapes));
  return executable;
}

absl::Status Executable::Resize(const std::vector<Shape>& input_shapes) {
  auto sized = std::make_unique<Sized>();
  sized->input_shapes = input_shapes;
  RUNG_ASSIGN_OR_RETURN(sized->graph, SizeNetwork(network_, input_shapes));
  RUNG_RETURN_IF_ERROR(Simplify(sized->graph));
  if (options_.lower_markers) {
    RUNG_RETURN_IF_ERROR(LowerMarkers(sized->graph));
    RemoveDeadLayers(sized->graph);
  }
  RUNG_ASSIGN_OR_RETURN(sized->schedule, MakeSchedule(sized->graph, runtime_->info(), options_.fuse));
  RUNG_RETURN_IF_ERROR(sized->Record(*runtime_, options_));
  sized_ = std::move(sized);
  return absl::OkStatus();
}

absl::Status Executable::CheckSized() const {
  if (sized_->recording != nullptr) return absl::OkStatus();
  return absl::FailedPreconditionError("an input has unknown dimensions; call Resize first");
}

absl::StatusOr<std::vector<HostTensor>> Executable::Run(const std::vector<HostTensor>& inputs) {
  RUNG_ASSIGN_OR_RETURN(const std::vector<Shape> shapes, ShapesOfInputs(network_, inputs));
  if (sized_->recording == nullptr || shapes != sized_->input_shapes) RUNG_RETURN_IF_ERROR(Resize(shapes));
  std::vector<std::span<const std::byte>> given;
  given.reserve(inputs.size());
  for (const HostTensor& input : inputs) given.push_back(input.bytes());
  std::vector<HostTensor> results;
  std::vector<std::span<std::byte>> wanted;
  for (const DeviceTensor& output : sized_->outputs) {
    RUNG_ASSIGN_OR_RETURN(HostTensor result, HostTensor::Zeros(output.def()));
    wanted.push_back(results.emplace_back(std::move(result)).bytes());
  }
  RUNG_RETURN_IF_ERROR(Run(given, wanted));
  return results;
}

absl::Status Executable::Run(std::span<const std::span<const std::byte>> inputs,
                             std::span<const std::span<std::byte>> outputs) {
  RUNG_RETURN_IF_ERROR(CheckSized());
  return runtime_->Exchange(inputs, sized_->inputs, *sized_->recording, sized_->outputs, outputs);
}

const std::vector<DeviceTensor>& Executable::inputs() const { return sized_->inputs; }
const std::vector<DeviceTensor>& Executable::outputs() const { return sized_->outputs; }
ExecutableFacts Executable::facts() const { return sized_->facts; }

absl::Status Executable::Replay() {
  RUNG_RETURN_IF_ERROR(CheckSized());
  return sized_->recording->Run();
}

absl::StatusOr<double> Executable::ReplayTimed() {
  RUNG_RETURN_IF_ERROR(CheckSized());
  return sized_->recording->RunTimed();
}

absl::StatusOr<std::unique_ptr<Recording>> Executable::RecordOn(const std::vector<DeviceTensor>& inputs,
                                                                const std::vector<DeviceTensor>& outputs) {
  RUNG_RETURN_IF_ERROR(CheckSized());
  RUNG_ASSIGN_OR_RETURN(std::vector<Dispatch> dispatches,
                        Redirect(*runtime_, sized_->sequence.dispatches, sized_->placed, {inputs, outputs}));
  return runtime_->RecordDispatches(std::move(dispatches));
}

absl::Status Executable::Bind(const std::vector<DeviceTensor>& inputs,
                              const std::vector<DeviceTensor>& outputs) {
  RUNG_ASSIGN_OR_RETURN(sized_->recording, RecordOn(inputs, outputs));
  // The arguments may be the very lists that they replace.
  std::tie(sized_->inputs, sized_->outputs) = std::pair(inputs, outputs);
  return absl::OkStatus();
}

absl::StatusOr<std::vector<StepTime>> Executable::TimeSteps(double seconds) {
  RUNG_RETURN_IF_ERROR(CheckSized());
  // The steps take turns in their order, so each meets the data and the caches of a real run.
  std::vector<std::unique_ptr<Recording>> recordings;
  std::vector<Recording*> turns;
  const auto dispatches = sized_->sequence.dispatches.begin();
  size_t begin = 0;
  for (const size_t end : sized_->sequence.ends) {
    RUNG_ASSIGN_OR_RETURN(
        recordings.emplace_back(),
        runtime_->RecordDispatches({dispatches + std::exchange(begin, end), dispatches + end}));
    turns.push_back(recordings.back().get());
  }
  RUNG_ASSIGN_OR_RETURN(const std::vector<double> medians, MedianTimes(turns, seconds));
  std::vector<StepTime> times;
  for (const Step& step : sized_->schedule.steps) {
    times.push_back({Join(sized_->graph, step, &Node::name), Join(sized_->graph, step, &Node::kind),
                     step.operation.outputs.back().ToString(), medians[times.size()],
                     step.operation.least_bytes, step.operation.operations});
  }
  return times;
}

std::string Executable::GraphvizOfLayers() const { return Graphviz(sized_->graph); }
std::string Executable::GraphvizOfSteps() const { return Graphviz(sized_->graph, sized_->schedule); }

absl::StatusOr<std::vector<KernelSource>> Executable::Sources() const {
  RUNG_RETURN_IF_ERROR(CheckSized());
  std::vector<KernelSource> sources;
  for (const Step& step : sized_->schedule.steps) {
    RUNG_ASSIGN_OR_RETURN(const Plan plan, PlanWithinLimits(step.operation, runtime_->info(),
                                                            runtime_->LaunchOf(step.operation)));
    for (const Plan::Step& kernel : plan.steps)
      sources.push_back(
          {Join(sized_->graph, step, &Node::name), Print(kernel.code, runtime_->info().target)});
  }
  return sources;
}

}  // namespace rung
