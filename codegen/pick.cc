#include <rung/codegen/pick.h>

#include <rung/base/shape.h>
#include <rung/codegen/dot.h>
#include <rung/codegen/packing.h>

#include <algorithm>

namespace rung {
namespace {

constexpr int kVectorBytes = 4 * kMaxLanes;

// From `count` of the vectors, which starts at a multiple of the power of two that holds them.
U32 PickFrom(const U32* vectors, int count, U32 indices) {
  if (count == 1) return PickLanes(vectors[0], indices & (kMaxLanes - 1));
  if (count == 2 && indices.kernel().features().picks_avx512)
    return U32(Lanewise(Op::kPickWords, Scalar::kU32, {vectors[0].any(), vectors[1].any(), indices.any()}));
  const int half = static_cast<int>(std::bit_ceil<unsigned>(count)) / 2;
  const U32 low = PickFrom(vectors, half, indices);
  return Select((indices & (half * kMaxLanes)) != 0, PickFrom(vectors + half, count - half, indices), low);
}

// `count` vectors, the last of them repeated up to `places`.
std::vector<U32> LoadVectors(const std::function<U32(int)>& load, int count, int places) {
  std::vector<U32> vectors(places);
  for (int i = 0; i < places; ++i) vectors[i] = i < count ? load(i) : vectors[i - 1];
  return vectors;
}

// From `count` times 32 bytes. Each half of a register answers for its own 16.
U32 PickByHalves(const std::function<U32(int)>& load, int count, U32 indices) {
  const U32 packed = Pack(indices, 8);
  const U32 at = Generate(2, [&](int half) { return packed ^ half * 16 * kEachByte; });
  const auto pick = [&](int i) {
    return U32(Lanewise(Op::kPickNear, Scalar::kU32, {load(i).any(), (at ^ i * 32 * kEachByte).any()}));
  };
  U32 picked = pick(0);
  for (int i = 1; i < count; ++i) picked = picked | pick(i);
  return UnpackUnsigned(picked.Slice(0, 4) | picked.Slice(4, 4), 8);
}

}  // namespace

U32 PickLanes(U32 values, U32 indices) {
  if (values.lanes() == 1) return values;
  const Features& features = values.kernel().features();
  // Clang permutes more than a register through memory, lane by lane.
  if (const int half = values.lanes() / 2;
      half == RegisterLanes(features) && indices.lanes() == values.lanes()) {
    return Generate(2, [&](int part) {
      const U32 at = indices.Slice(part * half, half);
      const U32 low = PickLanes(values.Slice(0, half), at);
      return Select((at & half) != 0, PickLanes(values.Slice(half, half), at), low);
    });
  }
  if (features.clang_builtins && (indices.lanes() == values.lanes() || indices.lanes() == 1))
    return U32(Lanewise(Op::kPermute, Scalar::kU32, {values.any(), indices.any()})).Slice(0, indices.lanes());
  U32 picked = values[0];
  for (int lane = 1; lane < values.lanes(); ++lane) picked = Select(indices == lane, values[lane], picked);
  return picked;
}

bool PicksQuickly(const Features& features, int lanes, int64_t count, int bits) {
  const int vectors = features.picks_avx512 ? 16 : HasFewRegisters(features) && bits > 8 ? 2 : 4;
  return features.clang_builtins && lanes >= kMaxLanes && count * bits / 8 <= vectors * kVectorBytes;
}

U32 PickWords(const Memory& table, U32 first, int count, U32 indices) {
  Kernel& k = indices.kernel();
  if (!PicksQuickly(k.features(), indices.lanes(), count, 32)) return table.Gather(first + indices);
  const int whole = static_cast<int>(CeilDiv(count, kMaxLanes));
  const std::vector<U32> vectors = LoadVectors(
      [&](int i) { return table.LoadUnaligned(k.Constant(first) + i * kMaxLanes, kMaxLanes); }, whole, whole);
  return InParts(indices, [&](U32 part) { return PickFrom(vectors.data(), whole, part); });
}

U32 PickBytes(const Memory& table, U32 first, int count, U32 indices) {
  Kernel& k = indices.kernel();
  first = k.Constant(first);
  const int lanes = indices.lanes();
  if (!PicksQuickly(k.features(), lanes, count, 8))
    return table.Gather((first + indices) / 4) >> ((first + indices) & 3) * 8 & 255;
  if (k.features().picks_avx2 && !k.features().picks_avx512) {
    const auto load = [&](int i) { return table.LoadBytes(first + i * 32, 8); };
    return InParts(indices, std::bind_front(PickByHalves, load, CeilDiv(count, 32)));
  }
  const int whole = static_cast<int>(CeilDiv(count, kVectorBytes));
  const std::vector<U32> vectors = LoadVectors(
      [&](int i) { return table.LoadBytes(first + i * kVectorBytes, kMaxLanes); }, whole, std::max(whole, 4));
  if (!k.features().picks_avx512 || whole > 4)
    return InParts(
        indices, [&](U32 part) { return PickFrom(vectors.data(), whole, part / 4) >> (part & 3) * 8 & 255; });
  const U32 packed = Pack(indices, 8);
  const U32 filled = Generate(kVectorBytes / lanes, [&](int) { return packed; });
  const U32 picked(
      Lanewise(Op::kPickBytes, Scalar::kU32,
               {vectors[0].any(), vectors[1].any(), vectors[2].any(), vectors[3].any(), filled.any()}));
  return UnpackUnsigned(picked.Slice(0, lanes / 4), 8);
}

}  // namespace rung
