#include <rung/graph/redirect.h>

#include <rung/gpu/copy.h>

#include <map>
#include <numeric>

namespace rung {
namespace {

bool IsSame(const DeviceTensor& a, const DeviceTensor& b) {
  return a.memory().buffer == b.memory().buffer && a.memory().offset == b.memory().offset;
}

absl::Status CheckList(const Runtime& runtime, const char* what, const std::vector<DeviceTensor>& placed,
                       const std::vector<DeviceTensor>& given) {
  if (given.size() != placed.size())
    return Invalid("there are ", placed.size(), " ", what, "s; got ", given.size());
  for (size_t i = 0; i < given.size(); ++i)
    RUNG_RETURN_IF_ERROR(
        WithContext(absl::StrCat(what, " ", i), runtime.CheckTensor(given[i], placed[i].def())));
  return absl::OkStatus();
}

// Placed tensors that stay where they are may share their memory as they did.
absl::Status CheckOverlaps(const Runtime::Tensors& placed, const Runtime::Tensors& given) {
  for (size_t i = 0; i < given.outputs.size(); ++i) {
    const auto overlaps = [&](const DeviceTensor& other, const DeviceTensor& others_place) {
      return other.memory().Overlaps(given.outputs[i].memory()) &&
             !(IsSame(other, others_place) && IsSame(given.outputs[i], placed.outputs[i]));
    };
    bool is_bad = false;
    for (size_t j = 0; j < given.inputs.size(); ++j) is_bad |= overlaps(given.inputs[j], placed.inputs[j]);
    for (size_t j = 0; j < i; ++j) is_bad |= overlaps(given.outputs[j], placed.outputs[j]);
    if (is_bad) return Invalid("output ", i, " overlaps another tensor of the network");
  }
  return absl::OkStatus();
}

// The tensor that takes the place of each placed buffer.
using Heirs = std::map<const Buffer*, const DeviceTensor*>;

// A placed tensor starts a buffer, but may share it with others or be only its beginning.
Heirs ChooseHeirs(const std::vector<Dispatch>& dispatches, const Runtime::Tensors& placed,
                  const Runtime::Tensors& given) {
  Heirs heirs;
  for (size_t i = 0; i < given.inputs.size(); ++i)
    heirs.emplace(placed.inputs[i].memory().buffer.get(), &given.inputs[i]);
  std::map<const Buffer*, int64_t> written_bytes;
  for (const Dispatch& dispatch : dispatches) {
    for (size_t i = 0; i < dispatch.bindings.size(); ++i) {
      const BufferView& view = dispatch.bindings[i];
      int64_t& bytes = written_bytes[view.buffer.get()];
      if (dispatch.is_written[i]) bytes = std::max(bytes, view.offset + view.bytes);
    }
  }
  std::vector<size_t> largest_first(placed.outputs.size());
  std::iota(largest_first.begin(), largest_first.end(), 0);
  std::stable_sort(largest_first.begin(), largest_first.end(), [&](size_t a, size_t b) {
    return placed.outputs[a].memory().bytes > placed.outputs[b].memory().bytes;
  });
  for (const size_t i : largest_first) {
    const BufferView& place = placed.outputs[i].memory();
    const bool is_written_as_is = written_bytes[place.buffer.get()] == place.bytes;
    heirs.emplace(place.buffer.get(), is_written_as_is ? &given.outputs[i] : &placed.outputs[i]);
  }
  return heirs;
}

// A tensor need not be whole vectors.
GPUOperation CopyByWords(const TensorDef& def) {
  return {.name = "copy_by_words",
          .definition = {{def}},
          .outputs = {def},
          .launches =
              [](const DeviceInfo& device) {
                Launch launch = StreamingLaunches(device).front();
                launch.lanes = 1;
                return std::vector{launch};
              },
          .plan =
              [def](const DeviceInfo& device, const Launch& launch, Plan& plan) {
                return PlanCopy(device, launch, BufferRef::Input(0, def), BufferRef::Output(0, def), plan);
              },
          .least_bytes = 2 * def.bytes()};
}

}  // namespace

absl::StatusOr<std::vector<Dispatch>> Redirect(Runtime& runtime, std::vector<Dispatch> dispatches,
                                               const Runtime::Tensors& placed,
                                               const Runtime::Tensors& given) {
  RUNG_RETURN_IF_ERROR(CheckList(runtime, "input", placed.inputs, given.inputs));
  RUNG_RETURN_IF_ERROR(CheckList(runtime, "output", placed.outputs, given.outputs));
  RUNG_RETURN_IF_ERROR(CheckOverlaps(placed, given));

  const Heirs heirs = ChooseHeirs(dispatches, placed, given);
  for (Dispatch& dispatch : dispatches) {
    for (BufferView& view : dispatch.bindings) {
      const auto heir = heirs.find(view.buffer.get());
      if (heir == heirs.end()) continue;
      const BufferView& memory = heir->second->memory();
      view = {memory.buffer, memory.offset + view.offset, view.bytes};
    }
  }

  for (size_t i = 0; i < given.outputs.size(); ++i) {
    const DeviceTensor& output = given.outputs[i];
    RUNG_ASSIGN_OR_RETURN(const DeviceTensor source,
                          heirs.at(placed.outputs[i].memory().buffer.get())->View(output.def(), 0));
    if (IsSame(source, output)) continue;
    const GPUOperation copy = CopyByWords(output.def());
    RUNG_ASSIGN_OR_RETURN(const Runtime::Sequence sequence, runtime.Bind({{&copy, {source}, {output}}}));
    dispatches.insert(dispatches.end(), sequence.dispatches.begin(), sequence.dispatches.end());
  }
  return dispatches;
}

}  // namespace rung
