// The two entry points of a LiteRT external delegate, and the callbacks that they hand to an interpreter.

#include <rung/delegate/log.h>
#include <rung/delegate/selection.h>

#include <mutex>

namespace rung::delegate {
namespace {

// What the interpreters of one delegate share. The mutex guards the runtime and every partition.
struct Shared {
  Settings settings;
  std::mutex mutex;
  absl::StatusOr<std::unique_ptr<Runtime>> runtime;
};

struct Delegate {
  abi::Delegate interface;
  std::shared_ptr<Shared> shared;
  // Partitions on their way from Apply to InitKernel, which LiteRT calls within it, under the mutex.
  Partitions unclaimed;
};

struct Kernel {
  std::shared_ptr<Shared> shared;
  std::unique_ptr<Partition> partition;
};

void* InitKernel(abi::Context*, const char* buffer, size_t) {
  const auto& subset = *reinterpret_cast<const abi::NodeSubset*>(buffer);
  auto& delegate = *static_cast<Delegate*>(subset.delegate->state);
  return new Kernel{delegate.shared,
                    std::move(delegate.unclaimed[{subset.nodes->begin(), subset.nodes->end()}])};
}

void FreeKernel(abi::Context*, void* state) {
  const std::unique_ptr<Kernel> kernel(static_cast<Kernel*>(state));
  const std::lock_guard lock(kernel->shared->mutex);
  kernel->partition.reset();
}

abi::Status Report(abi::Context* context, const absl::Status& status) {
  if (status.ok()) return abi::Status::kOk;
  context->report_error(context, "rung: %s", std::string(status.message()).c_str());
  return abi::Status::kError;
}

template <absl::Status (Partition::*kMethod)(const abi::Context&)>
abi::Status CallPartition(abi::Context* context, abi::Node* node) {
  const auto& kernel = *static_cast<Kernel*>(node->state);
  if (kernel.partition == nullptr)
    return Report(context, absl::InternalError("LiteRT's partitions are not those of its preview"));
  const std::lock_guard lock(kernel.shared->mutex);
  return Report(context, (*kernel.partition.*kMethod)(*context));
}

void LogOutcome(const Shared& shared, const ExecutionPlan& plan, const Selection& selection,
                size_t partitions) {
  for (size_t i = 0; shared.settings.verbose && i < plan.nodes.size(); ++i) {
    if (selection.reasons()[i].empty()) continue;
    Log("node ", plan.nodes[i], ", ", NameOf(plan.graph.operators[i]),
        ", is left to the CPU: ", selection.reasons()[i]);
  }
  const DeviceInfo& device = (*shared.runtime)->info();
  Log(selection.CountedNodes()[0], " of ", plan.nodes.size(), " nodes in ", partitions,
      partitions == 1 ? " partition on " : " partitions on ", device.name, " (", device.driver, ")",
      device.is_software() ? ", a software device that runs on the CPU" : "");
}

absl::Status TakeNodes(abi::Context& context, Delegate& delegate) {
  Shared& shared = *delegate.shared;
  if (!shared.runtime.ok()) {
    Log("no usable device, so the model is left to the CPU: ", shared.runtime.status().message());
    return absl::OkStatus();
  }
  RUNG_ASSIGN_OR_RETURN(const ExecutionPlan plan, DescribePlan(context));
  const std::lock_guard lock(shared.mutex);
  Selection selection(context, plan, **shared.runtime, shared.settings);
  RUNG_ASSIGN_OR_RETURN(delegate.unclaimed, selection.Compile());
  LogOutcome(shared, plan, selection, delegate.unclaimed.size());

  const abi::Registration kernel = {.init = InitKernel,
                                    .free = FreeKernel,
                                    .prepare = CallPartition<&Partition::Resize>,
                                    .invoke = CallPartition<&Partition::Run>,
                                    .builtin_code = static_cast<int32_t>(litert::BuiltinCode::kDelegate),
                                    .custom_name = "rung",
                                    .version = 1};
  const abi::Status status =
      context.replace_nodes(&context, kernel, AsArray(selection.CountedNodes()), &delegate.interface);
  delegate.unclaimed.clear();
  return status == abi::Status::kOk ? absl::OkStatus() : absl::InternalError("LiteRT refuses the partitions");
}

abi::Status Apply(abi::Context* context, abi::Delegate* interface) {
  return Report(context, TakeNodes(*context, *static_cast<Delegate*>(interface->state)));
}

}  // namespace

extern "C" abi::Delegate* tflite_plugin_create_delegate(const char* const* keys, const char* const* values,
                                                        size_t count, void (*report_error)(const char*)) {
  const absl::StatusOr<Settings> settings = ParseSettings({keys, count}, {values, count});
  if (!settings.ok()) {
    // LiteRT's C++ loader passes no callback.
    if (report_error == nullptr) Log(settings.status().message());
    if (report_error != nullptr) report_error(absl::StrCat("rung: ", settings.status().message()).c_str());
    return nullptr;
  }
  auto* delegate = new Delegate{.shared = std::make_shared<Shared>()};
  delegate->shared->settings = *settings;
  delegate->shared->runtime = OpenRuntime(settings->device, settings->runtime);
  // Without these flags LiteRT refuses every model that has a dynamic tensor anywhere.
  delegate->interface = {.state = delegate,
                         .prepare = Apply,
                         .flags = abi::kAllowDynamicTensors | abi::kRequirePropagatedShapes};
  return &delegate->interface;
}

extern "C" void tflite_plugin_destroy_delegate(abi::Delegate* interface) {
  if (interface != nullptr) delete static_cast<Delegate*>(interface->state);
}

}  // namespace rung::delegate
