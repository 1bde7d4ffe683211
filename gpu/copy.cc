#include <rung/gpu/copy.h>

namespace rung {

absl::Status PlanCopy(const DeviceInfo& device, const Launch& launch, const BufferRef& from,
                      const BufferRef& to, Plan& plan) {
  const int64_t window = 4 * WindowElements(device, 32);
  for (int64_t start = 0; start < from.bytes; start += window) {
    const BufferRef part = from.Window(start, window);
    const int64_t vectors = part.bytes / (4 * launch.lanes);
    Kernel k("copy", device.target, launch.group_size);
    const Memory source = k.Input("source");
    const Memory destination = k.Output("destination");
    const U32 count = k.Size("vectors", vectors);
    const U32 first = k.GroupIndex() * (launch.group_size * launch.repeats) + k.LocalIndex();
    k.If(first < count, [&] {
      if (!launch.cooperative) source.PrefetchAhead(first * launch.lanes, launch.lanes);
      std::vector<U32> words(launch.repeats);
      for (int i = 0; i < launch.repeats; ++i) {
        words[i] = source.Load(i == 0 ? first : Min(first + i * launch.group_size, count - 1), launch.lanes);
      }
      destination.Store(first, words[0]);
      for (int i = 1; i < launch.repeats; ++i) {
        const U32 index = first + i * launch.group_size;
        k.If(index < count, [&] { destination.Store(index, words[i]); });
      }
    });
    const int64_t groups = CeilDiv(vectors, launch.group_size * launch.repeats);
    RUNG_RETURN_IF_ERROR(plan.AddStep(k, {part, to.Window(start, part.bytes)}, groups * launch.group_size));
  }
  return absl::OkStatus();
}

absl::StatusOr<GPUOperation> CreateCopy(int64_t bytes) {
  RUNG_ASSIGN_OR_RETURN(const Shape shape, Shape::Create({RoundUp(CeilDiv(bytes, 8), kMaxLanes)}));
  const TensorDef words = {DataType::kInt32, shape};
  return GPUOperation{.name = "copy",
                      .definition = {{words}},
                      .outputs = {words},
                      .launches = [](const DeviceInfo& device) { return StreamingLaunches(device); },
                      .plan =
                          [words](const DeviceInfo& device, const Launch& launch, Plan& plan) {
                            return PlanCopy(device, launch, BufferRef::Input(0, words),
                                            BufferRef::Output(0, words), plan);
                          },
                      .least_bytes = 2 * words.bytes()};
}

}  // namespace rung
