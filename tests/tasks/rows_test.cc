// Layers that see their tensors as rows, at the widths and sizes that change how a kernel walks them.

#include <rung/tasks/arithmetic.h>
#include <rung/tasks/byte_functions.h>
#include <rung/tasks/movement.h>
#include <rung/tasks/pool.h>
#include <rung/tasks/reduce.h>
#include <rung/tasks/resize.h>

#include "../support/network_test.h"

namespace rung::test {
namespace {

using enum DataType;

std::vector<Sample> SamplesOf(DataType type, int64_t side, int64_t c) {
  const HostTensor x = Noise(type, {1, side, side, c});
  const HostTensor indices = Must(Cast(kInt32).reference({Noise(kInt8, {side + c, 1})}));
  std::vector<Sample> samples = {
      {Binary(BinaryKind::kMax), {x, Noise(type, {c}, 2)}},
      {Binary(BinaryKind::kSub), {x, Noise(type, {side, side, 1}, 2)}},
      {Concat(3), {x, Noise(type, {1, side, side, 1 + c / 3}, 2)}},
      {Concat(2), {Noise(type, {1, side, 1, c}, 2), x}},
      {Slice({0, 1, 0, 0}, {1, side - 1, side / 2, c}, {1, 1, 2, 1}), {x}},
      {Slice({0, 0, 0, c - 1}, {1, side, side, c}, {1, 1, 1, -1}), {x}},
      {Transpose({0, 3, 1, 2}), {x}},
      {Transpose({0, 2, 3, 1}), {Noise(type, {1, c, side, side})}},
      {Transpose({0, 2, 1, 3}), {Noise(type, {side, side, 2, c})}},
      {Gather(2), {x, indices}},
      {Gather(3), {x, indices}},
  };
  if (type == kFloat16) return samples;
  const PoolWindow window = {.size = 3, .stride = 1, .before = 1, .count = side};
  samples.push_back({Pool({false, window, window}), {x}});
  samples.push_back({Pool({true, window, window}), {x}});
  samples.push_back({ResizeBilinear({side + 3, side + 2, false, true, type}), {x}});
  samples.push_back({Reduce({ReduceKind::kMax, 16}), {Noise(type, {side * side, 3, c})}});
  return samples;
}

class Rows : public DeviceTest {
 protected:
  static void ExpectAllToMatch(DataType type, int64_t side, int64_t channels) {
    int index = 0;
    for (const Sample& sample : SamplesOf(type, side, channels)) {
      EXPECT_TRUE(MatchesReference(sample, Parameters::kOnDevice))
          << " in sample " << index << " of " << channels << " channels of " << NameOf(type);
      ++index;
    }
  }
};
RUNG_ON_EACH_BACKEND(Rows);

TEST_P(Rows, OfOddBytesShareNoWords) { ExpectAllToMatch(kInt8, 7, 19); }

TEST_P(Rows, InLargeImagesOfFewChannels) {
  ExpectAllToMatch(kInt8, 213, 3);
  ExpectAllToMatch(kFloat32, 151, 3);
}

TEST_P(Rows, InLargeImagesOfManyChannels) {
  ExpectAllToMatch(kUint8, 41, 83);
  ExpectAllToMatch(kFloat16, 85, 21);
}

TEST_P(Rows, AreFetchedAheadFromALargeTable) {
  std::vector<int32_t> rows(1001);
  for (int32_t i = 0; i < std::ssize(rows); ++i) rows[i] = i * 7919 % 110000 - 100;
  EXPECT_TRUE(MatchesReference(
      {Gather(0), {Noise(kInt8, {103001, 83}), Must(HostTensor::FromInts({std::ssize(rows), 1}, rows))}},
      Parameters::kOnDevice));
}

TEST_P(Rows, OfALargeLookUpAreWide) {
  ByteTable scrambled;
  for (int i = 0; i < 256; ++i) scrambled[i] = i * 37 % 256 - 128;
  EXPECT_TRUE(MatchesReference({LookUp(scrambled, kInt8), {Noise(kUint8, {70001})}}, Parameters::kOnDevice));
}

TEST_P(Rows, OfALargeIntegerDivisionAreExactAtEverySize) {
  const HostTensor noise = Noise(kInt32, {1 << 16});
  std::vector<int32_t> dividends = {INT32_MIN, INT32_MIN, INT32_MIN, INT32_MAX, INT32_MAX, 0};
  std::vector<int32_t> divisors = {INT32_MIN, 1, -1, INT32_MIN, 1, INT32_MIN};
  for (int64_t i = 0; i < noise.size(); ++i) {
    const auto bits = static_cast<int32_t>(noise.GetBits(i) + i * 2654435761);
    const int32_t divisor = divisors.emplace_back((bits >> i % 32) | 1);
    // At a multiple of the divisor, and on either side.
    const int64_t dividend =
        (int64_t{static_cast<int32_t>(i * 2246822519)} >> i / 32 % 16) / divisor * divisor;
    dividends.push_back(static_cast<int32_t>(dividend + i % 3 - 1));
  }
  for (const BinaryKind kind : {BinaryKind::kFloorDiv, BinaryKind::kAbsCeilDiv})
    EXPECT_TRUE(MatchesReference({Binary(kind), {Ints(dividends), Ints(divisors)}}, Parameters::kOnDevice));
}

}  // namespace
}  // namespace rung::test
