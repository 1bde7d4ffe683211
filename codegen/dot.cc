#include <rung/codegen/dot.h>

#include <algorithm>

namespace rung {
namespace {

// How many lanes the device's instruction takes; 0 if there is none.
int NativeLanes(const Features& features) {
  if (features.dot_vnni) return 16;
  if (features.dot_avx2) return 8;
  return features.dot_khr || features.dot_arm || features.dot_qcom || features.dot_ptx ? 1 : 0;
}

I32 SignedByte(U32 word, int byte) { return Bitcast<I32>(byte == 3 ? word : word << (24 - 8 * byte)) >> 24; }

}  // namespace

bool DotTakesUnsigned(const Features& features) { return features.dot_vnni || features.dot_qcom; }

I32 Dot(U32 a, U32 b, I32 sum) {
  Kernel& k = b.kernel();
  a = k.Constant(a);
  sum = k.Constant(sum);
  const int lanes = std::max({a.lanes(), b.lanes(), sum.lanes()});
  if (const int native = NativeLanes(k.features()); native > 0 && native <= lanes) {
    return Generate(lanes / native, [&](int i) {
      const auto part = [&](auto value) {
        return (value.lanes() == 1 ? value.Broadcast(native) : value.Slice(i * native, native)).any();
      };
      return I32(Lanewise(Op::kDot, Scalar::kI32, {part(a), part(b), part(sum)}));
    });
  }
  for (int byte = 0; byte < 4; ++byte) {
    sum = sum + (DotTakesUnsigned(k.features()) ? Bitcast<I32>(a >> 8 * byte & 0xff) : SignedByte(a, byte)) *
                    SignedByte(b, byte);
  }
  return sum;
}

}  // namespace rung
