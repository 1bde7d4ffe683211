#include <rung/codegen/division.h>
#include <rung/codegen/dot.h>
#include <rung/codegen/float_primitives.h>
#include <rung/codegen/integer_primitives.h>
#include <rung/codegen/packing.h>
#include <rung/codegen/square_root.h>
#include <rung/quant/denormals.h>

#include <cstring>
#include <numeric>
#include <random>

#include "../support/device_test.h"

namespace rung::test {
namespace {

RUNG_DEVICE_SUITE(Primitives);

using Words = std::vector<uint32_t>;
using OnDevice = std::function<U32(U32 a, U32 b)>;

float AsFloat(uint32_t bits) { return std::bit_cast<float>(bits); }
uint32_t CanonicalBits(float x) { return std::bit_cast<uint32_t>(std::isnan(x) ? kNan : FlushDenormal(x)); }
HostTensor AsTensor(const Words& words) { return Ints({words.begin(), words.end()}); }

// The size of `a` and `b` is a multiple of 128.
HostTensor Apply(Runtime& runtime, const OnDevice& function, const Words& a, const Words& b, int lanes = 8,
                 bool with_fma = false) {
  const TensorDef def = Def(DataType::kInt32, {std::ssize(a)});
  const auto plan = [&](const DeviceInfo& device, const Launch&, Plan& steps) {
    Target target = device.target;
    if (with_fma) target.features.fused_multiply_add = true;
    if (with_fma) target.features.exact_divide = false;
    Kernel k("primitive", target, 8);
    const Memory first = k.Input("a");
    const Memory second = k.Input("b");
    const U32 i = k.GlobalIndex();
    k.Output("y").Store(i, function(first.Load(i, lanes), second.Load(i, lanes)));
    return steps.AddStep(k, {BufferRef::Input(0, def), BufferRef::Input(1, def), BufferRef::Output(0, def)},
                         std::ssize(a) / lanes);
  };
  return Must(
      runtime.Run({"primitive", {{def, def}}, {def}, [](auto&) { return std::vector<Launch>(1); }, plan},
                  {AsTensor(a), AsTensor(b)}));
}

testing::AssertionResult Agree(Runtime& runtime, const OnDevice& on_device,
                               const std::function<uint32_t(uint32_t, uint32_t)>& on_host, const Words& a,
                               const Words& b) {
  Words expected(a.size());
  std::transform(a.begin(), a.end(), b.begin(), expected.begin(), on_host);
  const testing::AssertionResult as_chosen = SameBits(AsTensor(expected), Apply(runtime, on_device, a, b));
  // The lowerings for GPUs that fuse can run on any OpenCL device, whose fma is always exact.
  if (!as_chosen || runtime.info().target.language != Language::kOpenCl) return as_chosen;
  return SameBits(AsTensor(expected), Apply(runtime, on_device, a, b, 8, true)) << " with fma";
}

// Any exponent, often an extreme one, with a significand that is random, short, or next to a power of two.
Words AwkwardFloats(int count, uint32_t seed) {
  std::mt19937 random(seed);
  Words words(count);
  for (uint32_t& word : words) {
    const uint32_t exponents[] = {0,   1,   254, 255, 125, 126,
                                  127, 128, 149, 150, 151, static_cast<uint32_t>(100 + random() % 50)};
    const uint32_t fractions[] = {
        0, 1, 0x7fffff, 0x400000, 0x400001, 0x3fffff, static_cast<uint32_t>(random() & 0x7f8000)};
    word = random();
    if (random() % 2 == 0) word = (word & 0x807fffff) | exponents[random() % std::size(exponents)] << 23;
    if (random() % 2 == 0) word = (word & 0xff800000) | fractions[random() % std::size(fractions)];
  }
  return words;
}

U32 ExactQuotient(U32 a, U32 b) {
  return Bitcast<U32>(Canonical(DivideExact(FlushDenormal(Bitcast<F32>(a)), Canonical(Bitcast<F32>(b)))));
}
uint32_t HostQuotient(uint32_t a, uint32_t b) {
  return CanonicalBits(FlushedQuotient(FlushDenormal(AsFloat(a)), FlushDenormal(AsFloat(b))));
}

TEST_P(Primitives, DivideExactIsCorrectlyRounded) {
  EXPECT_TRUE(
      Agree(runtime(), ExactQuotient, HostQuotient, AwkwardFloats(1 << 13, 1), AwkwardFloats(1 << 13, 2)));
}

TEST_P(Primitives, DivideExactOnALargeSetOfNearTies) {
  std::mt19937 random(3);
  Words a = AwkwardFloats(1 << 22, 4);
  Words b = AwkwardFloats(1 << 22, 5);
  for (size_t i = 0; i < a.size(); i += 2) {
    const double midpoint = (1 << 23) + static_cast<double>(random() % (1 << 23)) + 0.5;
    a[i] = std::bit_cast<uint32_t>(static_cast<float>(midpoint * AsFloat(b[i])));
  }
  EXPECT_TRUE(Agree(runtime(), ExactQuotient, HostQuotient, a, b));
}

TEST_P(Primitives, DivideExactByALargeSetOfEverySignificand) {
  Words divisors(1 << 23);
  std::iota(divisors.begin(), divisors.end(), CanonicalBits(1));
  EXPECT_TRUE(
      Agree(runtime(), ExactQuotient, HostQuotient, Words(divisors.size(), CanonicalBits(1)), divisors));
}

U32 ExactRoot(U32 a, U32) { return Bitcast<U32>(Canonical(SqrtExact(FlushDenormal(Bitcast<F32>(a))))); }
uint32_t HostRoot(uint32_t a, uint32_t) { return CanonicalBits(std::sqrt(FlushDenormal(AsFloat(a)))); }

TEST_P(Primitives, SqrtExactIsCorrectlyRounded) {
  const Words values = AwkwardFloats(1 << 13, 9);
  EXPECT_TRUE(Agree(runtime(), ExactRoot, HostRoot, values, values));
}

TEST_P(Primitives, SqrtExactOnALargeSetOfEverySignificand) {
  Words values(1 << 24);
  std::iota(values.begin(), values.end(), CanonicalBits(1));
  EXPECT_TRUE(Agree(runtime(), ExactRoot, HostRoot, values, values));
}

TEST_P(Primitives, DotIsRightAtEachWidth) {
  const Words a = AwkwardFloats(256, 10);
  const Words b = AwkwardFloats(256, 11);
  const bool is_unsigned = DotTakesUnsigned(runtime().info().target.features);
  for (const int zero_point : {0, -128, 127}) {
    Words expected(a.size(), 5);
    for (size_t i = 0; i < a.size(); ++i) {
      for (int shift = 0; shift < 32; shift += 8) {
        const uint8_t byte = a[i] >> shift;
        expected[i] += (is_unsigned ? byte : static_cast<int8_t>(byte)) *
                       (static_cast<int8_t>(b[i] >> shift) - zero_point);
      }
    }
    const auto dot = [&](U32 x, U32 y) {
      return Bitcast<U32>(zero_point == 0 ? Dot(x, y, 5)
                                          : DotLess(x, y, x.kernel().Uniform("zero_point", zero_point), 5));
    };
    for (const int lanes : {1, 2, 4, 8, 16})
      EXPECT_TRUE(SameBits(AsTensor(expected), Apply(runtime(), dot, a, b, lanes)))
          << lanes << " less " << zero_point;
  }
}

TEST_P(Primitives, UnalignedVectorsAreStoredWhereAsked) {
  const TensorDef def = Def(DataType::kInt32, {31});
  const auto plan = [&](const DeviceInfo& device, const Launch&, Plan& steps) {
    Kernel k("unaligned", device.target, 1);
    const Memory x = k.Input("x");
    const Memory y = k.Output("y");
    for (const int lanes : {1, 2, 4, 8, 16}) y.StoreUnaligned(lanes - 1, x.LoadUnaligned(lanes - 1, lanes));
    return steps.AddStep(k, {BufferRef::Input(0, def), BufferRef::Output(0, def)}, 1);
  };
  const HostTensor words = AsTensor(AwkwardFloats(31, 12));
  EXPECT_TRUE(SameBits(
      words, RunGuarded({"unaligned", {{def}}, {def}, [](auto&) { return std::vector<Launch>(1); }, plan},
                        {words})));
}

TEST_P(Primitives, ApproximateDivisionIsThreeUlpOffOnlyInTheMinimalProfile) {
  const auto quotient = [](U32 a, U32 b) {
    return Bitcast<U32>(DivideApproximate(Bitcast<F32>(a), Bitcast<F32>(b)));
  };
  const HostTensor result =
      Apply(runtime(), quotient, Words(128, CanonicalBits(6)), Words(128, CanonicalBits(2)));
  const int64_t error = std::abs(int64_t{result.GetInt(0)} - CanonicalBits(3));
  EXPECT_EQ(error, Must(ProfileFromEnvironment()) == Profile::kMinimal ? 3 : 0);
}

TEST_P(Primitives, RoundingsMatchTheHost) {
  const std::pair<F32 (*)(F32), float (*)(float)> roundings[] = {
      {RoundHalfAway, [](float x) { return std::round(x); }},
      {RoundHalfEven, [](float x) { return std::nearbyint(x); }},
      {RoundHalfUp, [](float x) { return std::floor(x + 0.5f); }}};
  const Words values = AwkwardFloats(1 << 12, 6);
  for (const auto& rounding : roundings) {
    EXPECT_TRUE(Agree(
        runtime(), [&](U32 a, U32) { return Bitcast<U32>(Canonical(rounding.first(Bitcast<F32>(a)))); },
        [&](uint32_t a, uint32_t) { return CanonicalBits(rounding.second(AsFloat(a))); }, values, values));
  }
}

TEST_P(Primitives, HalfConversionsOnALargeSetMatchTheHost) {
  HostTensor half = Floats({0}, DataType::kFloat16);
  const auto widen = [&](uint32_t bits, uint32_t) {
    std::memcpy(half.bytes().data(), &bits, 2);
    return CanonicalBits(half.GetFloat(0));
  };
  const auto narrow = [&](uint32_t bits, uint32_t) {
    half.SetFloat(0, std::isnan(AsFloat(bits)) ? kNan : AsFloat(bits));
    return std::to_integer<uint32_t>(half.bytes()[0]) | std::to_integer<uint32_t>(half.bytes()[1]) << 8;
  };
  Words halves(1 << 16);
  std::iota(halves.begin(), halves.end(), 0);
  EXPECT_TRUE(Agree(
      runtime(), [](U32 a, U32) { return Bitcast<U32>(Canonical(HalfToFloat(a))); }, widen, halves, halves));
  // Every float whose low 12 bits are zero, which takes in all ties, and its two neighbours.
  Words floats(3 << 20);
  for (uint32_t i = 0; i < floats.size(); ++i) floats[i] = (i / 3 << 12) + i % 3 - 1;
  EXPECT_TRUE(Agree(
      runtime(), [](U32 a, U32) { return FloatToHalf(Bitcast<F32>(a)); }, narrow, floats, floats));
}

TEST_P(Primitives, IntegersMatchSixtyFourBitArithmetic) {
  const Words a = AwkwardFloats(1 << 11, 7);
  const Words b = AwkwardFloats(1 << 11, 8);
  const auto agree = [&](I32 (*on_device)(I32, I32), int64_t (*on_host)(int64_t, int64_t)) {
    return Agree(
        runtime(), [&](U32 x, U32 y) { return Bitcast<U32>(on_device(Bitcast<I32>(x), Bitcast<I32>(y))); },
        [&](uint32_t x, uint32_t y) {
          return std::clamp<int64_t>(on_host(static_cast<int32_t>(x), static_cast<int32_t>(y)), INT32_MIN,
                                     INT32_MAX);
        },
        a, b);
  };
  EXPECT_TRUE(agree(AddSaturating, [](int64_t x, int64_t y) { return x + y; }));
  EXPECT_TRUE(agree(SubtractSaturating, [](int64_t x, int64_t y) { return x - y; }));
  EXPECT_TRUE(agree(MultiplyHigh, [](int64_t x, int64_t y) { return x * y >> 32; }));
  EXPECT_TRUE(Agree(
      runtime(), [](U32 x, U32 y) { return MultiplyHigh(x, y); },
      [](uint64_t x, uint64_t y) { return x * y >> 32; }, a, b));
}

TEST_P(Primitives, DivisorIsExactUpToItsLimit) {
  for (const uint32_t divisor : {1u, 2u, 3u, 7u, 641u, 65535u, 65537u, (1u << 30) + 1, (1u << 31) - 1}) {
    Words numbers(256);
    for (uint32_t i = 0; i < numbers.size(); ++i) {
      numbers[i] = (INT32_MAX / 127 * (i / 2) / divisor * divisor - i % 2) & INT32_MAX;
    }
    EXPECT_TRUE(Agree(
        runtime(), [&](U32 n, U32) { return Divisor(n.kernel(), "divisor", divisor).Quotient(n); },
        [&](uint32_t n, uint32_t) { return n / divisor; }, numbers, numbers))
        << divisor;
  }
}

TEST_P(Primitives, LoopsAndSharedArraysWorkAtEachWidth) {
  Words values(128);
  std::iota(values.begin(), values.end(), 1);
  for (const int lanes : {1, 4, 16}) {
    // Each invocation sums the vectors of its group up to its own.
    const auto running_sum = [](U32 a, U32) {
      Kernel& k = a.kernel();
      const Memory tile = k.Shared("tile", k.group_size(), a.lanes());
      tile.Store(k.LocalIndex(), a);
      k.Barrier();
      const Variable<uint32_t> sum = k.Declare(U32(0).Broadcast(a.lanes()));
      k.For(0, k.LocalIndex() + 1, 1, [&](U32 i) { sum.Set(sum.Get() + tile.Load(i, a.lanes())); });
      return sum.Get();
    };
    Words expected = values;
    for (size_t i = 0; i < expected.size(); ++i) expected[i] += i / lanes % 8 == 0 ? 0 : expected[i - lanes];
    EXPECT_TRUE(SameBits(AsTensor(expected), Apply(runtime(), running_sum, values, values, lanes))) << lanes;
  }
}

}  // namespace
}  // namespace rung::test
