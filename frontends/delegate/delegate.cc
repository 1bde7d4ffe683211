// The entry points of a LiteRT external delegate, and the callbacks that they hand to an interpreter.

#include <rung/delegate/host.h>
#include <rung/delegate/log.h>
#include <rung/delegate/selection.h>

#include <absl/functional/function_ref.h>

#include <exception>
#include <mutex>
#include <new>

namespace rung::delegate {
namespace {

// What the interpreters of one delegate share. The mutex guards the runtime and every partition.
struct Shared {
  Settings settings;
  std::mutex mutex;
  absl::StatusOr<std::unique_ptr<Runtime>> runtime;
  // The host's buffers are for the first graph, which is a model's main one.
  std::shared_ptr<BoundBuffers> first_graphs_buffers;
};

struct Delegate {
  abi::Delegate interface;
  std::shared_ptr<Shared> shared;
  // Partitions on their way from Apply to InitKernel, which LiteRT calls within it, under the mutex.
  Partitions unclaimed;
  std::shared_ptr<const BoundBuffers> their_buffers;
};

struct Kernel {
  std::shared_ptr<Shared> shared;
  std::shared_ptr<const BoundBuffers> buffers;
  std::unique_ptr<Partition> partition;
};

// The callers are C, or C++ that may be built without exceptions.
absl::Status Guard(absl::FunctionRef<absl::Status()> body) {
  try {
    return body();
  } catch (const std::bad_alloc&) {
    return OverLimit("the host is out of memory");
  } catch (const std::exception& exception) {
    return absl::InternalError(exception.what());
  }
}

void* InitKernel(abi::Context*, const char* buffer, size_t) {
  const auto& subset = *reinterpret_cast<const abi::NodeSubset*>(buffer);
  auto& delegate = *static_cast<Delegate*>(subset.delegate->state);
  return new Kernel{delegate.shared, delegate.their_buffers,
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

absl::Status Resize(const Kernel& kernel, const abi::Context& context) {
  return kernel.partition->Resize(context);
}

absl::Status Run(const Kernel& kernel, const abi::Context& context) {
  return kernel.partition->Run(context, *kernel.buffers);
}

template <absl::Status (*kCall)(const Kernel&, const abi::Context&)>
abi::Status CallPartition(abi::Context* context, abi::Node* node) {
  const auto& kernel = *static_cast<Kernel*>(node->state);
  if (kernel.partition == nullptr)
    return Report(context, absl::InternalError("LiteRT's partitions are not those of its preview"));
  const std::lock_guard lock(kernel.shared->mutex);
  return Report(context, Guard([&] { return kCall(kernel, *context); }));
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

  const auto buffers = std::make_shared<BoundBuffers>(plan.graph, selection.reasons());
  for (const auto& [nodes, partition] : delegate.unclaimed) buffers->Offer(partition->Border());
  if (shared.first_graphs_buffers == nullptr) shared.first_graphs_buffers = buffers;
  delegate.their_buffers = buffers;

  const abi::Registration kernel = {.init = InitKernel,
                                    .free = FreeKernel,
                                    .prepare = CallPartition<Resize>,
                                    .invoke = CallPartition<Run>,
                                    .builtin_code = static_cast<int32_t>(litert::BuiltinCode::kDelegate),
                                    .custom_name = "rung",
                                    .version = 1};
  const abi::Status status =
      context.replace_nodes(&context, kernel, AsArray(selection.CountedNodes()), &delegate.interface);
  delegate.unclaimed.clear();
  return status == abi::Status::kOk ? absl::OkStatus() : absl::InternalError("LiteRT refuses the partitions");
}

abi::Status Apply(abi::Context* context, abi::Delegate* interface) {
  auto& delegate = *static_cast<Delegate*>(interface->state);
  return Report(context, Guard([&] { return TakeNodes(*context, delegate); }));
}

void Complain(RungErrorReporter report_error, const absl::Status& status) {
  // LiteRT's C++ loader passes no callback.
  if (report_error == nullptr) return Log(status.message());
  report_error(absl::StrCat("rung: ", status.message()).c_str());
}

using Opener = absl::FunctionRef<absl::StatusOr<std::unique_ptr<Runtime>>(const Settings&)>;

// A host that brings its own device counts on it, so then there is no delegate without one.
abi::Delegate* Create(const char* const* keys, const char* const* values, size_t count,
                      RungErrorReporter report_error, bool needs_device, Opener open) {
  Delegate* delegate = nullptr;
  const absl::Status status = Guard([&] {
    if (count > 0 && (keys == nullptr || values == nullptr))
      return Invalid("the keys or the values of ", count, " options are null");
    auto shared = std::make_shared<Shared>();
    RUNG_ASSIGN_OR_RETURN(shared->settings, ParseSettings({keys, count}, {values, count}));
    shared->runtime = open(shared->settings);
    if (needs_device) RUNG_RETURN_IF_ERROR(shared->runtime.status());
    delegate = new Delegate{.shared = std::move(shared)};
    return absl::OkStatus();
  });
  if (!status.ok()) {
    Complain(report_error, status);
    return nullptr;
  }
  // Without these flags LiteRT refuses every model that has a dynamic tensor anywhere.
  delegate->interface = {.state = delegate,
                         .prepare = Apply,
                         .flags = abi::kAllowDynamicTensors | abi::kRequirePropagatedShapes};
  return &delegate->interface;
}

absl::Status BindBuffer(const abi::Delegate* interface, int tensor, uint64_t buffer, int64_t offset,
                        int64_t bytes) {
  if (interface == nullptr || interface->prepare != Apply) return Invalid("the delegate is not rung's");
  Shared& shared = *static_cast<Delegate*>(interface->state)->shared;
  const std::lock_guard lock(shared.mutex);
  if (!shared.runtime.ok()) return shared.runtime.status();
  if (shared.first_graphs_buffers == nullptr)
    return Invalid("the delegate has not been applied to a model yet");
  if (buffer == 0) return shared.first_graphs_buffers->Set(tensor, std::nullopt);
  RUNG_ASSIGN_OR_RETURN(DeviceTensor wrapped, WrapBytes(**shared.runtime, buffer, offset, bytes));
  return shared.first_graphs_buffers->Set(tensor, std::move(wrapped));
}

}  // namespace

extern "C" abi::Delegate* tflite_plugin_create_delegate(const char* const* keys, const char* const* values,
                                                        size_t count, RungErrorReporter report_error) {
  return Create(keys, values, count, report_error, false,
                [](const Settings& settings) { return OpenRuntime(settings.device, settings.runtime); });
}

extern "C" TfLiteDelegate* rung_delegate_create_opencl(void* queue, const char* const* keys,
                                                       const char* const* values, size_t count,
                                                       RungErrorReporter report_error) {
  const auto adopt = [&](const Settings& settings) { return AdoptOpenCl(queue, settings.runtime); };
  return reinterpret_cast<TfLiteDelegate*>(Create(keys, values, count, report_error, true, adopt));
}

extern "C" TfLiteDelegate* rung_delegate_create_vulkan(const RungVulkanHost* host, const char* const* keys,
                                                       const char* const* values, size_t count,
                                                       RungErrorReporter report_error) {
  const auto adopt = [&](const Settings& settings) { return AdoptVulkan(host, settings.runtime); };
  return reinterpret_cast<TfLiteDelegate*>(Create(keys, values, count, report_error, true, adopt));
}

extern "C" int rung_delegate_bind_buffer(TfLiteDelegate* delegate, int tensor, uint64_t buffer,
                                         int64_t offset, int64_t bytes, RungErrorReporter report_error) {
  const absl::Status status = Guard(
      [&] { return BindBuffer(reinterpret_cast<abi::Delegate*>(delegate), tensor, buffer, offset, bytes); });
  if (!status.ok()) Complain(report_error, WithContext(absl::StrCat("cannot bind tensor ", tensor), status));
  return status.ok() ? 0 : 1;
}

extern "C" void tflite_plugin_destroy_delegate(abi::Delegate* interface) {
  if (interface != nullptr) delete static_cast<Delegate*>(interface->state);
}

extern "C" void rung_delegate_destroy(TfLiteDelegate* delegate) {
  tflite_plugin_destroy_delegate(reinterpret_cast<abi::Delegate*>(delegate));
}

}  // namespace rung::delegate
