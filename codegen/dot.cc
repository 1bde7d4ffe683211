#include <rung/codegen/dot.h>

#include <algorithm>

namespace rung {
namespace {

// How many of `lanes` the device's instruction takes at once; 0 if there is none for so few.
int NativeLanes(const Features& features, int lanes) {
  if (features.dot_vnni || features.dot_avx2) return lanes < 4 ? 0 : std::min(lanes, RegisterLanes(features));
  return features.dot_khr || features.dot_arm || features.dot_qcom || features.dot_ptx ? 1 : 0;
}

template <typename... Operands>
I32 NativeDot(int lanes, U32 a, Operands... others) {
  const int native = NativeLanes(a.kernel().features(), lanes);
  return Generate(lanes / native, [&](int i) {
    const auto part = [&](auto value) {
      return (value.lanes() == 1 ? value.Broadcast(native) : value.Slice(i * native, native)).any();
    };
    return I32(Lanewise(Op::kDot, Scalar::kI32, {part(a), part(others)...}));
  });
}

I32 SignedByte(U32 word, int byte) { return Bitcast<I32>(byte == 3 ? word : word << (24 - 8 * byte)) >> 24; }

}  // namespace

bool DotTakesUnsigned(const Features& features) { return features.dot_vnni || features.dot_qcom; }

bool HasNativeDot(const Features& features, int lanes) { return NativeLanes(features, lanes) > 0; }

I32 Dot(U32 a, U32 b, I32 sum) {
  Kernel& k = b.kernel();
  a = k.Constant(a);
  sum = k.Constant(sum);
  const int lanes = std::max({a.lanes(), b.lanes(), sum.lanes()});
  if (HasNativeDot(k.features(), lanes)) return NativeDot(lanes, a, b, sum);
  for (int byte = 0; byte < 4; ++byte) {
    sum = sum + (DotTakesUnsigned(k.features()) ? Bitcast<I32>(a >> 8 * byte & 0xff) : SignedByte(a, byte)) *
                    SignedByte(b, byte);
  }
  return sum;
}

I32 DotLess(U32 a, U32 b, I32 zero_point, I32 sum) {
  Kernel& k = b.kernel();
  if (!DotWidens(k.features()) || !HasNativeDot(k.features(), b.lanes()))
    return Dot(a, b, sum) - Dot(a, k.Constant(U32(kEachByte)), 0) * zero_point;
  return NativeDot(b.lanes(), k.Constant(a), b, k.Constant(sum),
                   (Bitcast<U32>(k.Constant(zero_point)) & 0xffff) * 0x10001);
}

MatrixTiles::MatrixTiles(Kernel& k, bool is_native) : k_(k) {
  if (!is_native) exchange_ = k.Shared("tile_operands", 2 * k.group_size(), 4);
}

I32 MatrixTiles::MultiplyAdd(U32 a, U32 b, I32 sums) const {
  if (!exchange_) return I32(k_.Append(Op::kMatrixTile, {Scalar::kI32, 4}, {a.any(), b.any(), sums.any()}));
  const U32 self = k_.LocalIndex();
  const Variable<int32_t> total = k_.Declare(sums);
  exchange_->Store(self, a);
  exchange_->Store(self + k_.group_size(), U32(Shuffle(b.any(), {0, 1, 0, 1})));
  k_.Barrier();
  const U32 first_of_columns = (self & ~(kTeam - 1)) + (self & 3) * 8 + k_.group_size();
  k_.For(0, 4, 1, [&](U32 t) {
    const U32 rows = exchange_->Load((self & ~3) + t, 4);
    for (const uint32_t half : {0, 1}) {
      const U32 columns =
          Generate(4, [&](int i) { return exchange_->Load(first_of_columns + i % 2 * 4 + t, 4)[half]; });
      total.Set(Dot(U32(Shuffle(rows.any(), {2 * half, 2 * half, 2 * half + 1, 2 * half + 1})), columns,
                    total.Get()));
    }
  });
  k_.Barrier();
  return total.Get();
}

}  // namespace rung
