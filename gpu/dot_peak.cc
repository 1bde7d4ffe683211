#include <rung/gpu/dot_peak.h>

#include <rung/codegen/dot.h>
#include <rung/gpu/timing.h>

namespace rung {

absl::StatusOr<DotPeak> RecordDotPeak(Runtime& runtime) {
  constexpr int kChains = 16;
  constexpr int kSteps = 1024;
  const bool is_cpu = runtime.info().is_software();
  const int lanes = is_cpu ? kMaxLanes : 4;
  const int invocations = is_cpu ? 256 : 1 << 18;
  RUNG_ASSIGN_OR_RETURN(const Shape shape, Shape::Create({invocations, lanes}));
  const TensorDef def = {DataType::kInt32, shape};
  const auto plan = [=](const DeviceInfo& device, const Launch&, Plan& steps) {
    Kernel k("dot_peak", device.target, is_cpu ? 8 : 128);
    const U32 right = k.Ramp(lanes, 0x01020304, 77) * k.GlobalIndex();
    std::vector<Variable<int32_t>> sums;
    sums.reserve(kChains);
    for (int i = 0; i < kChains; ++i) sums.push_back(k.Declare(I32(i).Broadcast(lanes)));
    k.For(0, k.Size("steps", kSteps), 1, [&](U32) {
      // Each takes its own sum as an operand, or a compiler would share the products.
      std::vector<I32> before(kChains);
      for (int i = 0; i < kChains; ++i) before[i] = sums[i].Get();
      for (int i = 0; i < kChains; ++i) sums[i].Set(Dot(Bitcast<U32>(before[i]), right, before[i]));
    });
    U32 total = k.Constant(U32(0));
    for (const Variable<int32_t>& sum : sums) total = total ^ Bitcast<U32>(sum.Get());
    k.Output("total").Store(k.GlobalIndex(), total);
    return steps.AddStep(k, {BufferRef::Output(0, def)}, invocations);
  };
  DotPeak peak = {.operations = 8.0 * kChains * kSteps * lanes * invocations};
  RUNG_ASSIGN_OR_RETURN(
      peak.recording,
      RecordResident(runtime, {"dot_peak", {}, {def}, [](auto&) { return std::vector<Launch>(1); }, plan},
                     {}));
  return peak;
}

}  // namespace rung
