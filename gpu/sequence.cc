// The part of Runtime that turns operations into dispatches.

#include <rung/gpu/argument_packing.h>
#include <rung/gpu/dispatch_order.h>
#include <rung/gpu/program_cache.h>
#include <rung/gpu/runtime.h>

#include <set>

namespace rung {
namespace {

// For each of a plan's buffers: whether its contents matter within one run only.
std::vector<bool> FindTransient(const Plan& plan) {
  std::vector<bool> is_transient(plan.buffers.size());
  for (size_t i = 0; i < plan.buffers.size(); ++i) is_transient[i] = plan.buffers[i].contents.empty();
  for (const Plan::Step& step : plan.steps) {
    for (const BufferRef& ref : step.bindings) {
      if (step.runs_once && ref.kind == BufferRef::Kind::kOwned) is_transient[ref.index] = false;
    }
  }
  return is_transient;
}

std::vector<const KernelCode*> KernelsOf(std::span<const Plan> plans) {
  std::vector<const KernelCode*> kernels;
  for (const Plan& plan : plans) {
    for (const Plan::Step& step : plan.steps) kernels.push_back(&step.code);
  }
  return kernels;
}

absl::Status Blame(const Runtime::Call& call, const absl::Status& status) {
  return call.context.empty() ? status : WithContext(call.context, status);
}

}  // namespace

// The calls of a sequence share their transient buffers, which are allocated once all are known. Until then a
// binding of the n-th has no buffer.
struct Runtime::Binder {
  struct Deferred {
    size_t dispatch;
    size_t binding;
    size_t slot;
  };

  absl::Status Add(const Call& call, const Plan& plan, std::span<const ProgramOr> programs);
  absl::Status AddWithSmallerGroups(const Call& call, Launch launch, absl::Status status);
  absl::Status AllocateSlots();

  Runtime& runtime;
  std::vector<Dispatch> dispatches;
  std::vector<Deferred> deferred;
  std::vector<int64_t> slot_bytes;
  int64_t own_bytes = 0;
};

// OpenCL tells only after compiling how large a group a kernel's registers allow.
absl::Status Runtime::Binder::AddWithSmallerGroups(const Call& call, Launch launch, absl::Status status) {
  while (absl::IsOutOfRange(status) && (launch.group_size /= 2) > 0) {
    RUNG_ASSIGN_OR_RETURN(const Plan plan, PlanWithinLimits(*call.operation, runtime.info_, launch));
    RUNG_ASSIGN_OR_RETURN(const std::vector<ProgramOr> programs,
                          runtime.programs_->GetAll(KernelsOf({&plan, 1}), runtime.info_.target));
    status = Add(call, plan, programs);
  }
  return status;
}

absl::Status Runtime::Binder::Add(const Call& call, const Plan& plan, std::span<const ProgramOr> programs) {
  for (const ProgramOr& program : programs) RUNG_RETURN_IF_ERROR(program.status());
  const DeviceInfo& info = runtime.info_;
  const std::vector<Operand>& operands = call.operation->definition.inputs;
  std::vector<BufferView> operand_views(operands.size());
  for (size_t i = 0, next = 0; i < operands.size(); ++i) {
    if (!operands[i].constant) operand_views[i] = call.inputs[next++].view_;
  }
  const std::vector<bool> is_transient = FindTransient(plan);
  std::vector<BufferView> owned_views(plan.buffers.size());
  std::map<int, size_t> slots;
  std::set<const Buffer*> uncounted;
  // Constants and scratch get memory only if some kernel binds them.
  const auto resolve = [&](const BufferRef& ref, size_t binding) -> absl::StatusOr<BufferView> {
    if (ref.kind == BufferRef::Kind::kOutput) return call.outputs[ref.index].view_;
    const bool is_input = ref.kind == BufferRef::Kind::kInput;
    if (!is_input && is_transient[ref.index]) {
      const size_t slot = slots.emplace(ref.index, slots.size()).first->second;
      slot_bytes.resize(std::max(slot_bytes.size(), slot + 1));
      slot_bytes[slot] = std::max(slot_bytes[slot], plan.buffers[ref.index].bytes);
      deferred.push_back({dispatches.size(), binding, slot});
      return BufferView();
    }
    BufferView& view = (is_input ? operand_views : owned_views)[ref.index];
    if (view.buffer != nullptr) return view;
    RUNG_ASSIGN_OR_RETURN(
        view, is_input ? runtime.AllocateBuffer(operands[ref.index].device_bytes(),
                                                operands[ref.index].constant->bytes())
                       : runtime.AllocateBuffer(plan.buffers[ref.index].bytes,
                                                std::as_bytes(std::span(plan.buffers[ref.index].contents))));
    uncounted.insert(view.buffer.get());
    return view;
  };

  std::vector<Dispatch> setup;
  const int64_t replayed = std::count_if(plan.steps.begin(), plan.steps.end(),
                                         [](const Plan::Step& step) { return !step.runs_once; });
  for (size_t i = 0; i < plan.steps.size(); ++i) {
    const Plan::Step& step = plan.steps[i];
    const double work = static_cast<double>(WorkOf(call.operation->least_bytes, call.operation->operations)) /
                        std::max<int64_t>(replayed, 1);
    const int64_t most_groups = static_cast<int64_t>(
        std::clamp<double>(step.groups * SubmissionBudget(info) / (work + 1), 1, info.max_groups));
    for (int64_t first = 0; first < step.groups; first += most_groups) {
      Dispatch dispatch = {.program = *programs[i], .uniforms = step.code.UniformBits()};
      dispatch.uniforms[0] = first;
      dispatch.groups = std::min(step.groups - first, most_groups);
      dispatch.work = work * dispatch.groups / step.groups;
      for (const MemoryDecl& memory : step.code.memories) {
        if (!memory.is_buffer()) continue;
        const BufferRef& ref = step.bindings[dispatch.bindings.size()];
        RUNG_ASSIGN_OR_RETURN(const BufferView whole, resolve(ref, dispatch.bindings.size()));
        // Constants that only the setup binds are freed with it.
        if (!step.runs_once && uncounted.erase(whole.buffer.get()) > 0) own_bytes += whole.bytes;
        // An empty tensor is bound as the one word that it was given, and never read.
        dispatch.bindings.push_back(
            {whole.buffer, whole.offset + ref.offset, std::max<int64_t>(ref.bytes, 4)});
        dispatch.is_written.push_back(memory.kind == MemoryDecl::Kind::kOutput);
      }
      (step.runs_once ? setup : dispatches).push_back(std::move(dispatch));
    }
  }
  if (setup.empty()) return absl::OkStatus();
  RUNG_ASSIGN_OR_RETURN(const std::unique_ptr<Recording> recording, runtime.RecordDispatches(setup));
  return recording->Run();
}

absl::Status Runtime::Binder::AllocateSlots() {
  std::vector<BufferView> slots;
  for (const int64_t bytes : slot_bytes) {
    RUNG_ASSIGN_OR_RETURN(slots.emplace_back(), runtime.AllocateBuffer(bytes));
    own_bytes += bytes;
  }
  for (const Deferred& place : deferred)
    dispatches[place.dispatch].bindings[place.binding].buffer = slots[place.slot].buffer;
  return absl::OkStatus();
}

absl::StatusOr<Runtime::Sequence> Runtime::Bind(const std::vector<Call>& calls) {
  std::vector<Launch> launches;
  std::vector<Plan> plans;
  for (const Call& call : calls) {
    const GPUOperation& operation = *call.operation;
    if (!operation.plan || !operation.launches) return Invalid("the operation is empty");
    RUNG_RETURN_IF_ERROR(Blame(call, CheckTensors(operation, call.inputs, call.outputs)));
    launches.push_back(call.launch ? *call.launch : LaunchOf(operation));
    absl::StatusOr<Plan> plan = PlanWithinLimits(operation, info_, launches.back());
    RUNG_RETURN_IF_ERROR(Blame(call, plan.status()));
    plans.push_back(*std::move(plan));
  }
  RUNG_ASSIGN_OR_RETURN(const std::vector<ProgramOr> programs,
                        programs_->GetAll(KernelsOf(plans), info_.target));

  Binder binder = {*this};
  Sequence sequence;
  for (size_t i = 0, first = 0; i < calls.size(); ++i) {
    const Plan plan = std::move(plans[i]);
    const absl::Status status =
        binder.Add(calls[i], plan, std::span(programs).subspan(first, plan.steps.size()));
    RUNG_RETURN_IF_ERROR(Blame(calls[i], binder.AddWithSmallerGroups(calls[i], launches[i], status)));
    sequence.ends.push_back(binder.dispatches.size());
    first += plan.steps.size();
  }
  RUNG_RETURN_IF_ERROR(binder.AllocateSlots());
  sequence.dispatches = std::move(binder.dispatches);
  sequence.own_bytes = binder.own_bytes;
  return sequence;
}

absl::StatusOr<std::unique_ptr<Recording>> Runtime::RecordDispatches(std::vector<Dispatch>& dispatches) {
  OrderDispatches(info_, dispatches);
  return device_->Record(dispatches);
}

absl::StatusOr<std::unique_ptr<Recording>> Runtime::Record(const GPUOperation& operation,
                                                           const std::vector<DeviceTensor>& inputs,
                                                           const std::vector<DeviceTensor>& outputs,
                                                           const std::optional<Launch>& launch) {
  RUNG_ASSIGN_OR_RETURN(Sequence sequence, Bind({{&operation, inputs, outputs, launch}}));
  return RecordDispatches(sequence.dispatches);
}

}  // namespace rung
