#include <rung/gpu/probe.h>

#include <rung/codegen/division.h>
#include <rung/codegen/dot.h>
#include <rung/codegen/float_primitives.h>
#include <rung/codegen/group_product.h>
#include <rung/codegen/integer_primitives.h>
#include <rung/codegen/packing.h>
#include <rung/codegen/pick.h>
#include <rung/codegen/printer.h>
#include <rung/codegen/square_root.h>
#include <rung/quant/denormals.h>

#include <fp16.h>

#include <array>
#include <cfloat>
#include <cmath>
#include <random>

namespace rung {
namespace {

constexpr int kLanes = 4;
constexpr int kSamples = 1024;

uint32_t BitsOf(float x) { return std::bit_cast<uint32_t>(x); }

uint32_t CanonicalBits(float x) { return BitsOf(std::isnan(x) ? kNan : FlushDenormal(x)); }
U32 CanonicalBits(F32 x) { return Bitcast<U32>(Canonical(x)); }

// Keeps products away from the edge of underflow, where devices may differ.
float Tame(float x) { return std::fabs(x) < 0x1p-60f ? 0 : x; }
F32 Tame(F32 x) { return Select(Abs(x) < 0x1p-60f, 0.0f, x); }

struct Trial {
  const char* subject;
  U32 (*on_device)(F32 a, F32 b);
  uint32_t (*on_host)(float a, float b);
};

// A trial whose result is a float, from its expression on each side.
#define RUNG_FLOAT_TRIAL(subject, device, host)                                   \
  Trial {                                                                         \
    subject, [](F32 a, [[maybe_unused]] F32 b) { return CanonicalBits(device); }, \
        [](float a, [[maybe_unused]] float b) { return CanonicalBits(host); }     \
  }

U32 Widened(F32 x, int lanes) {
  return Generate(lanes / kLanes, [&](int) { return Bitcast<U32>(x); });
}

// At one of the widths that have lowerings of their own, with the first operand's bytes taken as signed.
template <int kWidth>
U32 SignedDot(F32 a, F32 b) {
  const bool is_unsigned = DotTakesUnsigned(a.kernel().features());
  const I32 excess = is_unsigned ? Dot(0x80808080, Widened(b, kWidth), 0) : 0;
  return Bitcast<U32>(Dot(Widened(a, kWidth) ^ (is_unsigned ? 0x80808080 : 0), Widened(b, kWidth), 7) -
                      excess)
      .Slice(kWidth - kLanes, kLanes);
}

uint32_t SignedDot(float a, float b) {
  int32_t sum = 7;
  for (int shift = 0; shift < 32; shift += 8)
    sum += static_cast<int8_t>(BitsOf(a) >> shift) * static_cast<int8_t>(BitsOf(b) >> shift);
  return sum;
}

// Zero where a zero point is taken off rightly within the dot product.
U32 DotLessDifference(F32 a, F32 b) {
  Kernel& k = a.kernel();
  if (!DotWidens(k.features())) return k.Constant(U32(0).Broadcast(kLanes));
  const U32 left = Widened(a, 8);
  const U32 right = Widened(b, 8);
  const I32 plain = Dot(left, right, 0) + Dot(left, k.Constant(U32(kEachByte)), 0) * 77;
  return Bitcast<U32>(DotLess(left, right, -77, 0) - plain).Slice(8 - kLanes, kLanes);
}

// Zero where the device's tiles agree with the plain ones.
U32 TileDifference(F32 a, F32 b) {
  Kernel& k = a.kernel();
  if (!k.features().tiles_ptx) return k.Constant(U32(0).Broadcast(kLanes));
  const auto product = [&](bool is_native) {
    return MatrixTiles(k, is_native)
        .MultiplyAdd(Bitcast<U32>(a), Bitcast<U32>(b).Slice(0, 2), Bitcast<I32>(b) >> 8);
  };
  const I32 plain = product(false);
  return Bitcast<U32>(product(true) ^ plain);
}

// Zero where the device's cooperative matrices agree with dot products, on scrambled bytes.
U32 MatrixDifference(F32 a, F32) {
  Kernel& k = a.kernel();
  U32 difference = k.Constant(U32(0).Broadcast(kLanes));
  if (!k.features().tiles_khr) return difference;
  const auto scrambled = [&](uint32_t factor) {
    return [&k, factor](U32 line, U32 word) {
      const U32 mixed = (((k.GroupIndex() << 16) + (word << 8) + line) + k.Ramp(4)) * factor;
      return (mixed ^ mixed >> 15) * factor;
    };
  };
  const GroupProduct product = {4, kLanes, 8, 2, scrambled(0x9e3779b1), scrambled(0x85ebca6b)};
  const std::vector<I32> plain = MultiplyInGroup(k, product, false);
  const std::vector<I32> native = MultiplyInGroup(k, product);
  for (int r = 0; r < product.rows; ++r) difference = difference | Bitcast<U32>(plain[r] ^ native[r]);
  return difference;
}

// Zero where picking from several vectors at once agrees with picking from one at a time.
U32 PickDifference(F32 a, F32 b) {
  Kernel& k = a.kernel();
  if (!k.features().picks_avx512) return k.Constant(U32(0).Broadcast(kLanes));
  const U32 at = Widened(b, kMaxLanes) * k.Ramp(kMaxLanes, 1, 2) >> 8;
  const U32 table = Widened(a, kMaxLanes) * k.Ramp(kMaxLanes, 1, 2);
  // Vector i of the tables is `table` with i in each byte's lowest bits.
  const auto vector = [&](int i) { return (table ^ i * kEachByte).any(); };
  const U32 words(Lanewise(Op::kPickWords, Scalar::kU32, {vector(0), vector(1), at.any()}));
  const U32 bytes(
      Lanewise(Op::kPickBytes, Scalar::kU32, {vector(0), vector(1), vector(2), vector(3), at.any()}));
  const U32 word = PickLanes(table, at & 15) ^ (at >> 4 & 1) * kEachByte;
  const U32 byte = PickLanes(table, at >> 2 & 15) >> (at & 3) * 8 ^ (at >> 6 & 3);
  return ((words ^ word) | ((bytes ^ byte) & 255)).Slice(kMaxLanes - kLanes, kLanes);
}

// The same for picking among the bytes of half a register.
U32 NearPickDifference(F32 a, F32 b) {
  Kernel& k = a.kernel();
  if (!k.features().picks_avx2) return k.Constant(U32(0).Broadcast(kLanes));
  const U32 at = Widened(b, 8) * k.Ramp(8, 1, 2) >> 8 & 0x9f;
  const U32 table = Widened(a, 8) * k.Ramp(8, 1, 2);
  const U32 picked(Lanewise(Op::kPickNear, Scalar::kU32, {table.any(), at.any()}));
  const U32 byte = PickLanes(table, (at >> 2 & 3) | (k.Ramp(8) & 4)) >> (at & 3) * 8;
  return ((picked ^ Select(at < 16, byte, 0)) & 255).Slice(8 - kLanes, kLanes);
}

constexpr std::array kTrials = {
    Trial{"picking bytes", NearPickDifference, [](float, float) { return 0u; }},
    Trial{"picking lanes", PickDifference, [](float, float) { return 0u; }},
    Trial{"a cooperative matrix", MatrixDifference, [](float, float) { return 0u; }},
    Trial{"a matrix tile", TileDifference, [](float, float) { return 0u; }},
    Trial{"4 dot products of bytes", SignedDot<4>, SignedDot},
    Trial{"8 dot products of bytes", SignedDot<8>, SignedDot},
    Trial{"16 dot products of bytes", SignedDot<16>, SignedDot},
    Trial{"dot products less a zero point", DotLessDifference, [](float, float) { return 0u; }},
    RUNG_FLOAT_TRIAL("a sum rounded to nearest", FlushDenormal(a) + FlushDenormal(b),
                     FlushDenormal(a) + FlushDenormal(b)),
    RUNG_FLOAT_TRIAL("a product and a sum rounded one by one", Tame(a) * Tame(b) + Tame(a),
                     Tame(a) * Tame(b) + Tame(a)),
    RUNG_FLOAT_TRIAL("flushing a difference", FlushDenormal(FlushDenormal(a) - FLT_MIN) * 0x1p126f,
                     FlushDenormal(FlushDenormal(a) - FLT_MIN) * 0x1p126f),
    RUNG_FLOAT_TRIAL("comparing a denormal", Select(FlushDenormal(a) > 0.0f, b, 1.0f),
                     FlushDenormal(a) > 0 ? b : 1),
    RUNG_FLOAT_TRIAL("an exact division", DivideExact(FlushDenormal(a), Canonical(b)),
                     FlushedQuotient(FlushDenormal(a), FlushDenormal(b))),
    RUNG_FLOAT_TRIAL("an exact square root", SqrtExact(FlushDenormal(a)), std::sqrt(FlushDenormal(a))),
    RUNG_FLOAT_TRIAL("rounding down", Floor(FlushDenormal(a)), std::floor(FlushDenormal(a))),
    RUNG_FLOAT_TRIAL("rounding ties to even", RoundHalfEven(a), std::nearbyint(a)),
    RUNG_FLOAT_TRIAL("rounding ties away from zero", RoundHalfAway(a), std::round(a)),
    RUNG_FLOAT_TRIAL("a clamp that keeps NaN", ClampKeepingNan(a, -2.0f, 3.0f),
                     a > 3    ? 3
                     : a < -2 ? -2
                              : a),
    RUNG_FLOAT_TRIAL("a clamp that drops NaN", ClampNanToMin(a, -2.0f, 3.0f),
                     a > 3    ? 3
                     : a > -2 ? a
                              : -2),
    RUNG_FLOAT_TRIAL("an integer rounded to a float", ToFloat(Bitcast<I32>(a)),
                     static_cast<float>(std::bit_cast<int32_t>(a))),
    RUNG_FLOAT_TRIAL("widening float16", HalfToFloat(Bitcast<U32>(a) & 0xffff),
                     fp16_ieee_to_fp32_value(BitsOf(a) & 0xffff)),
    Trial{"narrowing to float16", [](F32 a, F32) { return FloatToHalf(a); },
          [](float a, float) -> uint32_t { return fp16_ieee_from_fp32_value(a); }},
    Trial{"the high half of a product",
          [](F32 a, F32 b) { return MultiplyHigh(Bitcast<U32>(a), Bitcast<U32>(b)); },
          [](float a, float b) -> uint32_t { return uint64_t{BitsOf(a)} * BitsOf(b) >> 32; }},
    Trial{"the high half of a signed product",
          [](F32 a, F32 b) {
            return Bitcast<U32>(
                       MultiplyHigh(Bitcast<I32>(Widened(a, kMaxLanes)), Bitcast<I32>(Widened(b, kMaxLanes))))
                .Slice(kMaxLanes - kLanes, kLanes);
          },
          [](float a, float b) -> uint32_t {
            return int64_t{std::bit_cast<int32_t>(a)} * std::bit_cast<int32_t>(b) >> 32;
          }},
    Trial{"packing bytes",
          [](F32 a, F32) { return Pack(Bitcast<U32>(UnpackSigned(Bitcast<U32>(a), 8) >> 8), 8); },
          [](float a, float) { return (BitsOf(a) >> 7 & 0x01010101) * 0xff; }},
};

// The first operands, then the second: every pair of edge values, then random ones far from underflow.
std::vector<float> Operands() {
  constexpr std::array kEdges = {0.0f,          1.0f,       0.5f,       -2.5f,      0.49999997f,
                                 0x1.000002p0f, 0x1p-24f,   0x1.8p-24f, 0x1p-25f,   2049.0f,
                                 0x1.006p0f,    8388609.0f, 65520.0f,   kInfinity,  -kInfinity,
                                 kNan,          2.0f,       0x1p-130f,  -0x1p-127f, 0x1.fffffep-126f};
  std::vector<float> operands(2 * kSamples);
  std::mt19937 random(1);
  for (float& x : operands) {
    const uint32_t bits = random();
    x = std::bit_cast<float>((bits & 0x807fffff) | (100 + (bits >> 23 & 0xff) % 48) << 23);
  }
  for (size_t i = 0; i < kEdges.size() * kEdges.size(); ++i) {
    operands[i] = kEdges[i / kEdges.size()];
    operands[kSamples + i] = kEdges[i % kEdges.size()];
  }
  return operands;
}

absl::StatusOr<KernelCode> BuildKernel(const Target& target) {
  Kernel k("probe", target,
           target.features.tiles_khr   ? 128
           : target.features.tiles_ptx ? MatrixTiles::kTeam
                                       : std::min(target.limits.group_size, 16));
  const Memory operands = k.Input("operands");
  const Memory results = k.Output("results");
  const U32 index = k.GlobalIndex();
  const F32 a = Bitcast<F32>(operands.Load(index, kLanes));
  const F32 b = Bitcast<F32>(operands.Load(index + kSamples / kLanes, kLanes));
  for (size_t i = 0; i < kTrials.size(); ++i)
    results.Store(index + i * kSamples / kLanes, kTrials[i].on_device(a, b));
  return k.Finish();
}

absl::Status RunTrials(Device& device, ProgramCache& programs, const Features& features) {
  Target target = device.info().target;
  target.features = features;
  RUNG_ASSIGN_OR_RETURN(const KernelCode code, BuildKernel(target));
  RUNG_ASSIGN_OR_RETURN(const std::shared_ptr<Program> program, programs.Get(code, target));
  const std::vector<float> operands = Operands();
  std::vector<uint32_t> results(kTrials.size() * kSamples);
  BufferView input = {.bytes = 4 * std::ssize(operands)};
  BufferView output = {.bytes = 4 * std::ssize(results)};
  RUNG_ASSIGN_OR_RETURN(input.buffer, device.Allocate(input.bytes));
  RUNG_ASSIGN_OR_RETURN(output.buffer, device.Allocate(output.bytes));
  RUNG_RETURN_IF_ERROR(device.Write(*input.buffer, 0, std::as_bytes(std::span(operands))));
  const auto groups = static_cast<uint32_t>(kSamples / kLanes / code.group_size);
  RUNG_ASSIGN_OR_RETURN(const std::unique_ptr<Recording> recording,
                        device.Record({{program, {input, output}, code.UniformBits(), groups}}));
  RUNG_RETURN_IF_ERROR(recording->Run());
  RUNG_RETURN_IF_ERROR(device.Read(*output.buffer, 0, std::as_writable_bytes(std::span(results))));

  for (size_t i = 0; i < results.size(); ++i) {
    const Trial& trial = kTrials[i / kSamples];
    const float a = operands[i % kSamples];
    const float b = operands[kSamples + i % kSamples];
    if (results[i] == trial.on_host(a, b)) continue;
    return absl::FailedPreconditionError(absl::StrCat(
        "it cannot be exact, as it fails at ", trial.subject, ": for ", a, " and ", b, " it gives the bits ",
        absl::Hex(results[i]), " in place of ", absl::Hex(trial.on_host(a, b))));
  }
  return absl::OkStatus();
}

absl::StatusOr<Features> FindWorkingFeatures(Device& device, ProgramCache& programs) {
  const Features& claimed = device.info().target.features;
  if (RunTrials(device, programs, claimed).ok()) return claimed;
  Features working;
  RUNG_RETURN_IF_ERROR(RunTrials(device, programs, working));
  for (bool Features::*const feature : kAllFeatures) {
    working.*feature = claimed.*feature;
    if (working.*feature) working.*feature = RunTrials(device, programs, working).ok();
  }
  return working;
}

}  // namespace

absl::StatusOr<Features> ProbeFeatures(Device& device, ProgramCache& programs) {
  const Target& target = device.info().target;
  RUNG_ASSIGN_OR_RETURN(const KernelCode code, BuildKernel(target));
  const std::string key = absl::StrCat("verdict ", ToText(target.features), "\n", Print(code, target));
  Features features;
  const std::string verdict = programs.LoadNote(key).value_or("");
  if (verdict.size() == std::size(kAllFeatures)) {
    for (size_t i = 0; i < verdict.size(); ++i) features.*kAllFeatures[i] = verdict[i] == '1';
    return features;
  }
  RUNG_ASSIGN_OR_RETURN(features, FindWorkingFeatures(device, programs));
  programs.StoreNote(key, ToText(features));
  return features;
}

}  // namespace rung
