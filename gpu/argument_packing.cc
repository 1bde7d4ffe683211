#include <rung/gpu/argument_packing.h>

#include <rung/codegen/arguments.h>
#include <rung/gpu/copy.h>

#include <bit>

namespace rung {
namespace {

struct InputBuffer {
  int memory;
  int binding;
};

// Whether the host has all of the buffer's contents, so that merging it costs nothing at run time.
bool IsFilled(const BufferRef& ref, const Plan& plan) {
  return ref.kind == BufferRef::Kind::kOwned &&
         4 * std::ssize(plan.buffers[ref.index].contents) == plan.buffers[ref.index].bytes;
}

// The step's input buffers: those that are filled and then the others, each smallest first.
std::vector<InputBuffer> InputsByCost(const Plan::Step& step, const Plan& plan) {
  std::vector<InputBuffer> inputs;
  int binding = 0;
  for (int memory = 0; memory < std::ssize(step.code.memories); ++memory) {
    if (step.code.memories[memory].kind == MemoryDecl::Kind::kInput) inputs.push_back({memory, binding});
    if (step.code.memories[memory].is_buffer()) ++binding;
  }
  std::stable_sort(inputs.begin(), inputs.end(), [&](const InputBuffer& a, const InputBuffer& b) {
    const BufferRef& first = step.bindings[a.binding];
    const BufferRef& second = step.bindings[b.binding];
    return std::pair(!IsFilled(first, plan), first.bytes) < std::pair(!IsFilled(second, plan), second.bytes);
  });
  return inputs;
}

// Adds to `plan` the shared buffer and the copies that fill it, and points `step` at it.
absl::Status PackArguments(const DeviceInfo& device, Plan::Step& step, Plan& plan) {
  const KernelLimits& limits = device.target.limits;
  const int kept_uniforms = std::min<int>(std::ssize(step.code.uniforms), limits.uniform_bytes / 4);
  std::vector<InputBuffer> inputs = InputsByCost(step, plan);
  const int64_t surplus = std::max<int64_t>(std::ssize(step.bindings) + 1 - limits.bindings, 0);
  if (surplus > std::ssize(inputs))
    return OverLimit("kernel ", step.code.name, " has too many outputs for the device");
  inputs.resize(surplus);

  std::vector<uint32_t> contents = step.code.UniformBits();
  contents.erase(contents.begin(), contents.begin() + kept_uniforms);
  const size_t first_offset = contents.size();
  contents.resize(first_offset + inputs.size());
  int64_t bytes = 4 * std::ssize(contents);
  const int index = plan.AddScratch(0).index;
  std::vector<int> merged;
  for (const InputBuffer& input : inputs) {
    BufferRef& source = step.bindings[input.binding];
    const int64_t offset = RoundUp(bytes, std::max<int64_t>(device.binding_alignment, 4 * kMaxLanes));
    bytes = offset + source.bytes;
    contents[first_offset + merged.size()] = offset / 4;
    merged.push_back(input.memory);
    if (IsFilled(source, plan)) {
      contents.resize(bytes / 4);
      std::copy_n(plan.buffers[source.index].contents.begin() + source.offset / 4, source.bytes / 4,
                  contents.begin() + offset / 4);
    } else {
      const Launch word_by_word = {
          .group_size = static_cast<int>(std::bit_floor<unsigned>(std::min(limits.group_size, 64)))};
      RUNG_RETURN_IF_ERROR(PlanCopy(device, word_by_word, source,
                                    {BufferRef::Kind::kOwned, index, offset, source.bytes}, plan));
    }
    source.index = -1;
  }
  plan.buffers[index] = {bytes, std::move(contents)};
  std::erase_if(step.bindings, [](const BufferRef& binding) { return binding.index < 0; });
  step.bindings.push_back({BufferRef::Kind::kOwned, index, 0, bytes});
  step.code = MergeArguments(step.code, merged, kept_uniforms);
  return absl::OkStatus();
}

absl::Status Validate(const Launch& launch) {
  const auto within = [](int value, int limit) {
    return value <= limit && std::has_single_bit<unsigned>(value) && value > 0;
  };
  if (within(launch.group_size, 1024) && within(launch.lanes, kMaxLanes) && within(launch.repeats, 16) &&
      within(launch.tile.rows, 16) && within(launch.tile.columns, 64) && within(launch.tile.across, 1024) &&
      within(launch.tile.depth_split, 1024))
    return absl::OkStatus();
  return Invalid(
      "the launch (", launch.ToString(),
      ") must hold powers of two: up to 1024 invocations, 16 lanes, 16 repeats and a tile of 16x64");
}

}  // namespace

absl::StatusOr<Plan> PlanWithinLimits(const GPUOperation& operation, const DeviceInfo& device,
                                      const Launch& launch) {
  RUNG_RETURN_IF_ERROR(Validate(launch));
  Plan plan;
  RUNG_RETURN_IF_ERROR(operation.plan(device, launch, plan));
  const KernelLimits& limits = device.target.limits;
  for (Plan::Step& step : std::exchange(plan.steps, {})) {
    if (std::ssize(step.bindings) > limits.bindings ||
        4 * std::ssize(step.code.uniforms) > limits.uniform_bytes) {
      const size_t first_copy = plan.steps.size();
      RUNG_RETURN_IF_ERROR(PackArguments(device, step, plan));
      for (size_t i = first_copy; i < plan.steps.size(); ++i) plan.steps[i].runs_once = step.runs_once;
    }
    for (const BufferRef& binding : step.bindings) {
      if (binding.bytes <= device.max_binding_bytes) continue;
      return OverLimit("kernel ", step.code.name, " needs ", binding.bytes,
                       " bytes of one buffer; the device's limit is ", device.max_binding_bytes);
    }
    plan.steps.push_back(std::move(step));
  }
  return plan;
}

}  // namespace rung
