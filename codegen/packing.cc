#include <rung/codegen/packing.h>

#include <rung/codegen/float_primitives.h>

namespace rung {
namespace {

// The difference of the two formats' exponent biases, in place.
constexpr uint32_t kRebias = (127 - 15) << 23;
constexpr uint32_t kHalfInfinity = 0x7c00;
constexpr uint32_t kHalfNan = 0x7e00;

template <typename Fields>
Fields Unpack(U32 words, int bits) {
  if (bits == 32) return Bitcast<Fields>(words);
  Kernel& k = words.kernel();
  const int per_word = 32 / bits;
  const int lanes = words.lanes() * per_word;
  if (bits >= 8 && k.features().narrow_vectors) {
    return Fields(k.Append(Op::kUnpack, {kScalarOf<typename Fields::Element>, lanes}, {words.any()}));
  }
  std::vector<uint32_t> word_of(lanes);
  std::vector<uint32_t> bits_above(lanes);
  for (int lane = 0; lane < lanes; ++lane) {
    word_of[lane] = lane / per_word;
    bits_above[lane] = 32 - (lane % per_word + 1) * bits;
  }
  const U32 at_top = U32(Shuffle(words.any(), word_of))
                     << U32(k.Append(Op::kConstant, {Scalar::kU32, lanes}, {}, bits_above));
  return Bitcast<Fields>(at_top) >> (32 - bits);
}

// GLSL's conversions take one value at a time.
template <typename To, typename From>
To ConvertNatively(Op op, From value) {
  const auto convert = [&](From part) {
    return To(Lanewise(op, kScalarOf<typename To::Element>, {part.any()}));
  };
  // Clang's built-in takes vectors only.
  if (value.lanes() == 1 && value.kernel().features().clang_builtins) return convert(value.Broadcast(2))[0];
  if (value.kernel().target().language == Language::kOpenCl) return convert(value);
  return Generate(value.lanes(), [&](int lane) { return convert(value[lane]); });
}

U32 FloatToHalfWithIntegers(F32 x) {
  const U32 bits = Bitcast<U32>(x);
  const U32 magnitude = bits & 0x7fffffff;
  const U32 normal = Min((magnitude - kRebias + 0xfff + ((magnitude >> 13) & 1)) >> 13, kHalfInfinity);
  // Floats from 0.5 up are 2^-24 apart, as float16 denormals are, so the sum does the rounding.
  const U32 denormal = Bitcast<U32>(Abs(x) + 0.5f) - std::bit_cast<uint32_t>(0.5f);
  return Select(magnitude < std::bit_cast<uint32_t>(0x1p-14f), denormal, normal) | ((bits >> 16) & 0x8000);
}

}  // namespace

I32 UnpackSigned(U32 words, int bits) { return Unpack<I32>(words, bits); }

U32 UnpackUnsigned(U32 words, int bits) { return Unpack<U32>(words, bits); }

U32 Pack(U32 fields, int bits) {
  if (bits == 32) return fields;
  Kernel& k = fields.kernel();
  if (bits >= 8 && k.features().narrow_vectors) {
    return U32(k.Append(Op::kPack, {Scalar::kU32, fields.lanes() * bits / 32}, {fields.any()}));
  }
  const int pairs = fields.lanes() / 2;
  return Pack((fields.Slice(0, pairs, 2) & ((1u << bits) - 1)) | (fields.Slice(1, pairs, 2) << bits),
              2 * bits);
}

F32 HalfToFloat(U32 half) {
  if (half.kernel().features().native_half) return ConvertNatively<F32>(Op::kHalfToFloat, half);
  const U32 magnitude = half & 0x7fff;
  const U32 denormal = Bitcast<U32>(ToFloat(Bitcast<I32>(magnitude)) * 0x1p-24f);
  const U32 normal = (magnitude << 13) + Select(magnitude >= kHalfInfinity, U32(2 * kRebias), U32(kRebias));
  return Bitcast<F32>(Select(magnitude < 0x400, denormal, normal) | ((half & 0x8000) << 16));
}

U32 FloatToHalf(F32 x) {
  const bool native = x.kernel().features().native_half;
  return Select(IsNan(x), kHalfNan,
                native ? ConvertNatively<U32>(Op::kFloatToHalf, x) : FloatToHalfWithIntegers(x));
}

}  // namespace rung
