#include "planning.h"

#include <rung/codegen/printer.h>
#include <rung/gpu/argument_packing.h>
#include <rung/graph/network_builder.h>
#include <rung/graph/passes.h>
#include <rung/graph/placement.h>

#include <chrono>

namespace rung::sweep {
namespace {

absl::Status Build(const NetworkBuilder& b, const std::string& graph, int layers) {
  const auto has_room = [&](size_t kept) { return b.Network()->size() + static_cast<int>(kept) < layers; };
  LayerOr x = b.Input("x", DataType::kFloat32, {16, 16});
  if (graph == "chain") {
    while (x.ok() && has_room(0)) x = b.Transpose(b.Abs(b.AddUniformScale(x, 0.5f)), {1, 0});
  } else if (graph == "residual") {
    while (x.ok() && has_room(0)) x = b.Add(x, b.Abs(b.Transpose(b.AddUniformScale(x, 0.5f), {1, 0})));
  } else if (graph == "alive") {
    // As in a U-Net, the second half reads the first half's results in reverse.
    std::vector<LayerOr> kept;
    while (x.ok() && has_room(2 * kept.size())) kept.push_back(x = b.Transpose(b.Neg(x), {1, 0}));
    for (; !kept.empty(); kept.pop_back()) x = b.Add(b.Transpose(x, {1, 0}), kept.back());
  } else {
    return Invalid("there is no graph '", graph, "'");
  }
  return b.Output("y", x);
}

}  // namespace

absl::StatusOr<PlanningTimes> TimePlanning(Runtime& runtime, const std::string& graph, int layers) {
  auto lap = [start = std::chrono::steady_clock::now()]() mutable {
    const auto now = std::chrono::steady_clock::now();
    return std::chrono::duration<double, std::milli>(now - std::exchange(start, now)).count();
  };
  PlanningTimes times;
  const NetworkBuilder builder;
  RUNG_RETURN_IF_ERROR(Build(builder, graph, layers));
  times.build_ms = lap();

  // The stages of Executable::Resize.
  RUNG_ASSIGN_OR_RETURN(const Shape shape,
                        Shape::Create(builder.Network()->inputs()[0].tensor->shape.dims()));
  RUNG_ASSIGN_OR_RETURN(Graph sized, SizeNetwork(*builder.Network(), {shape}));
  RUNG_RETURN_IF_ERROR(Simplify(sized));
  RUNG_ASSIGN_OR_RETURN(const Schedule schedule, MakeSchedule(sized, runtime.info(), true));
  times.schedule_ms = lap();
  RUNG_ASSIGN_OR_RETURN(const Placement placement, Placement::Allocate(runtime, sized, schedule));
  times.memory_ms = lap();
  for (const Step& step : schedule.steps) {
    RUNG_ASSIGN_OR_RETURN(const Plan plan,
                          PlanWithinLimits(step.operation, runtime.info(), runtime.LaunchOf(step.operation)));
    for (const Plan::Step& kernel : plan.steps) Print(kernel.code, runtime.info().target);
  }
  times.kernels_ms = lap();
  times.steps = std::ssize(schedule.steps);
  times.planned_bytes = placement.arena_bytes();
  return times;
}

}  // namespace rung::sweep
