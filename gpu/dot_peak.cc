#include <rung/gpu/dot_peak.h>

#include <rung/codegen/dot.h>
#include <rung/codegen/float_primitives.h>
#include <rung/gpu/timing.h>

namespace rung {

absl::StatusOr<DotPeak> RecordDotPeak(Runtime& runtime, bool of_floats) {
  constexpr int kChains = 10;
  constexpr int kSteps = 1024;
  const bool is_cpu = runtime.info().is_software();
  const int lanes = is_cpu ? RegisterLanes(runtime.info().target.features) : 4;
  const int invocations = is_cpu ? 256 : 1 << 18;
  RUNG_ASSIGN_OR_RETURN(const Shape shape, Shape::Create({invocations, lanes}));
  const TensorDef def = {DataType::kInt32, shape};
  const auto plan = [=](const DeviceInfo& device, const Launch&, Plan& steps) {
    Kernel k("dot_peak", device.target, is_cpu ? 8 : 128);
    // Each chain has an operand of its own, and the other changes, or a compiler would share the products.
    const U32 right = k.Ramp(lanes, 0x3f020304, 77) + k.GlobalIndex();
    std::vector<Variable<uint32_t>> sums;
    std::vector<U32> left;
    for (int i = 0; i < kChains; ++i) {
      sums.push_back(k.Declare(U32(0).Broadcast(lanes)));
      left.push_back((is_cpu ? right : right[0]) + i);
    }
    const Variable<uint32_t> changing = k.Declare(right);
    k.For(0, k.Size("steps", kSteps), 1, [&](U32) {
      const U32 x = changing.Get();
      changing.Set(x + 3);
      for (int i = 0; i < kChains; ++i) {
        const U32 sum = sums[i].Get();
        sums[i].Set(of_floats ? Bitcast<U32>(MultiplyAddApproximate(Bitcast<F32>(x), Bitcast<F32>(left[i]),
                                                                    Bitcast<F32>(sum)))
                              : Bitcast<U32>(Dot(x, left[i], Bitcast<I32>(sum))));
      }
    });
    U32 total = k.Constant(U32(0));
    for (const Variable<uint32_t>& sum : sums) total = total ^ sum.Get();
    k.Output("total").Store(k.GlobalIndex(), total);
    return steps.AddStep(k, {BufferRef::Output(0, def)}, invocations);
  };
  DotPeak peak = {.operations = (of_floats ? 2.0 : 8.0) * kChains * kSteps * lanes * invocations};
  RUNG_ASSIGN_OR_RETURN(
      peak.recording,
      RecordResident(runtime, {"dot_peak", {}, {def}, [](auto&) { return std::vector<Launch>(1); }, plan},
                     {}));
  return peak;
}

}  // namespace rung
