#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rung/quant/block_weights.h>
#include <rung/quant/symmetric_weights.h>

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <random>
#include <vector>

#include "refusal.h"

namespace rung {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using Floats = std::vector<float>;
using Bytes = std::vector<int8_t>;

constexpr float kGreatestDenormal = FLT_MIN - FLT_TRUE_MIN;

Shape ShapeOf(const std::vector<int64_t>& dims) { return Shape::Create(dims).value(); }

int8_t ReferenceLevel(float weight, float inverse_scale) {
  if (std::isnan(weight) || std::fpclassify(weight) == FP_SUBNORMAL) return 0;
  return static_cast<int8_t>(std::clamp(std::round(weight * inverse_scale), -127.0f, 127.0f));
}

struct Quantized {
  Floats scales;
  Bytes values;
};

Quantized Quantize(const Floats& weights, const Shape& shape, int axis) {
  Quantized result = {Floats(shape.SplitAt(axis).channels, NAN), Bytes(weights.size(), -128)};
  EXPECT_EQ(SymmetricPerChannelQuantization(weights, shape, axis, result.scales, result.values),
            absl::OkStatus());
  return result;
}

Bytes QuantizeValues(const Floats& weights, const Shape& shape, int axis, const Floats& inverse_scales) {
  Bytes values(weights.size(), -128);
  EXPECT_EQ(SymmetricPerChannelQuantizeValues(weights, shape, axis, inverse_scales, values),
            absl::OkStatus());
  return values;
}

void ExpectReferenceResults(const Shape& shape, int axis) {
  SCOPED_TRACE(absl::StrCat(shape.ToString(), " axis ", axis));
  const AxisSplit split = shape.SplitAt(axis);
  const auto channel = [&](size_t i) { return i / split.inner % split.channels; };
  std::mt19937 random(shape.elements());
  std::uniform_real_distribution<float> uniform(-1, 1);
  constexpr float kOdd[] = {0.0f, -0.0f, NAN, -NAN, INFINITY, -INFINITY, kGreatestDenormal};
  Floats weights(shape.elements());
  Floats greatest(split.channels, 0);
  for (size_t i = 0; i < weights.size(); ++i) {
    // Neighbouring channels differ in size, so that one's scale cannot pass for another's.
    weights[i] =
        random() % 32 == 0 ? kOdd[random() % std::size(kOdd)] : uniform(random) * (1 + channel(i) % 7);
    if (std::isnormal(weights[i]))
      greatest[channel(i)] = std::max(greatest[channel(i)], std::fabs(weights[i]));
  }
  Floats scales;
  Floats inverse_scales;
  for (const float h : greatest) {
    scales.push_back(h == 0 ? 1 : h / 127);
    inverse_scales.push_back(h == 0 ? 1 : 127 / h);
  }
  Bytes values(weights.size());
  for (size_t i = 0; i < weights.size(); ++i)
    values[i] = ReferenceLevel(weights[i], inverse_scales[channel(i)]);

  const Quantized result = Quantize(weights, shape, axis);
  EXPECT_EQ(result.scales, scales);
  EXPECT_EQ(result.values, values);
  EXPECT_EQ(QuantizeValues(weights, shape, axis, inverse_scales), values);
}

TEST(SymmetricWeights, MatchTheFormulaOnEveryRankAndAxis) {
  std::vector<int64_t> dims;
  for (const int64_t dim : {3, 5, 2, 1, 7, 4, 3, 3, 0}) {
    const Shape shape = ShapeOf(dims);
    for (int axis = -1; axis < shape.rank(); ++axis) ExpectReferenceResults(shape, axis);
    dims.push_back(dim);
  }
}

TEST(SymmetricWeights, MatchTheFormulaForEveryShortRun) {
  for (int64_t inner = 1; inner <= 18; ++inner) {
    ExpectReferenceResults(ShapeOf({515, inner}), 0);
    ExpectReferenceResults(ShapeOf({3, 131, inner}), 1);
    ExpectReferenceResults(ShapeOf({173, 3, inner}), 1);
  }
}

TEST(SymmetricWeights, MatchTheFormulaAcrossTheEdgesOfTiles) {
  for (const int64_t inner : {256, 257, 511, 512, 513, 1027}) ExpectReferenceResults(ShapeOf({3, inner}), 0);
  for (const int64_t inner : {65536, 65537}) {
    ExpectReferenceResults(ShapeOf({2, 1, inner}), 1);
    ExpectReferenceResults(ShapeOf({2, 2, inner}), 1);
  }
  ExpectReferenceResults(ShapeOf({2, 65537}), 1);
  ExpectReferenceResults(ShapeOf({3, 7283, 9}), 1);
}

TEST(SymmetricWeights, FindTheGreatestMagnitudeWhereverItIs) {
  for (const Shape& shape : {ShapeOf({1, 1, 517}), ShapeOf({59, 1, 9}), ShapeOf({1, 1, 11})}) {
    for (int64_t i = 0; i < shape.elements(); ++i) {
      Floats weights(shape.elements(), 1);
      weights[i] = -254;
      ASSERT_THAT(Quantize(weights, shape, 1).scales, ElementsAre(2)) << shape.ToString() << " at " << i;
    }
  }
}

TEST(SymmetricWeights, RoundTiesAwayFromZeroAndTheirNeighboursToNearest) {
  Floats weights;
  Bytes expected;
  for (int level = 0; level < 130; ++level) {
    for (const int sign : {1, -1}) {
      const float tie = sign * (level + 0.5f);
      weights.insert(weights.end(), {std::nextafter(tie, 0.0f), tie, std::nextafter(tie, 2 * tie)});
      for (const int rounded : {level, level + 1, level + 1})
        expected.push_back(sign * std::min(rounded, 127));
    }
  }
  EXPECT_EQ(QuantizeValues(weights, ShapeOf({std::ssize(weights)}), -1, {1}), expected);
  // Alone, each goes through the scalar tail of the loop.
  for (size_t i = 0; i < weights.size(); ++i) {
    EXPECT_THAT(QuantizeValues({weights[i]}, Shape(), -1, {1}), ElementsAre(expected[i])) << weights[i];
  }
}

TEST(SymmetricWeights, ClampBeforeNarrowing) {
  EXPECT_THAT(QuantizeValues({64, 100, -64, 1e10, -FLT_MAX}, ShapeOf({5}), -1, {2}),
              ElementsAre(127, 127, -127, 127, -127));
}

TEST(SymmetricWeights, NonFiniteWeightsSaturateAndLeaveTheScaleAlone) {
  const Quantized result = Quantize({INFINITY, NAN, 254, -3, -INFINITY, NAN, 0, 0}, ShapeOf({2, 4}), 0);
  EXPECT_THAT(result.scales, ElementsAre(2, 1));
  EXPECT_THAT(result.values, ElementsAre(127, 0, 127, -2, -127, 0, 0, 0));
}

TEST(SymmetricWeights, ScalesAreValidAtBothEndsOfFloat) {
  const float least = 127 * FLT_MIN;
  const Quantized result =
      Quantize({0, FLT_MIN, std::nextafter(least, 0.0f), least, -FLT_MAX}, ShapeOf({5}), 0);
  EXPECT_THAT(result.scales, ElementsAre(1, 1, 1, FLT_MIN, FLT_MAX / 127));
  EXPECT_THAT(result.values, ElementsAre(0, 0, 0, 127, -127));
}

TEST(SymmetricWeights, DenormalsAreZeroUnderAnyScale) {
  EXPECT_THAT(QuantizeValues(Floats(35, kGreatestDenormal), ShapeOf({35}), -1, {FLT_MAX}), Each(0));
  EXPECT_THAT(QuantizeValues(Floats(35, FLT_MIN), ShapeOf({35}), -1, {FLT_MAX}), Each(4));
}

TEST(SymmetricWeights, EmptyChannelsGetScaleOne) {
  EXPECT_THAT(Quantize({}, ShapeOf({2, 0}), 0).scales, ElementsAre(1, 1));
  EXPECT_THAT(Quantize({}, ShapeOf({2, 0}), 1).scales, ElementsAre());
  EXPECT_THAT(QuantizeValues({}, ShapeOf({0, 2}), 1, {1, 1}), ElementsAre());
}

TEST(SymmetricWeights, AWholeTensorHasOneScale) {
  Bytes values(4);
  EXPECT_EQ(SymmetricQuantizeTensor(Floats{1, -254, 5, 0.9}, ShapeOf({2, 2}), values).value(), 2);
  EXPECT_THAT(values, ElementsAre(1, -127, 3, 0));
  EXPECT_EQ(SymmetricQuantizeTensor(Floats(4, 0), ShapeOf({2, 2}), values).value(), 1);
  EXPECT_THAT(values, Each(0));
  EXPECT_THAT(SymmetricQuantizeTensor({}, ShapeOf({2, 2}), values), IsRefusedFor("weights has 0"));
  EXPECT_THAT(SymmetricQuantizeTensor({}, ShapeOf({2, 0}), {}), IsRefusedFor("[2,0] has no elements"));
}

TEST(BlockWeights, MatchTheFormulaInWholeAndPartialBlocks) {
  constexpr int64_t kDepth = 7;
  constexpr int64_t kColumns = 517;
  std::mt19937 random(kColumns);  // NOLINT(bugprone-random-generator-seed,cert-msc32-c,cert-msc51-cpp)
  Floats weights(kDepth * kColumns);
  for (float& weight : weights) weight = std::uniform_real_distribution<float>(-9, 9)(random);
  for (const DataType type : {DataType::kInt8, DataType::kInt4}) {
    for (const int64_t rows : {1, 3, 7, 32}) {
      const auto block = [&](size_t i) { return i / kColumns / rows * kColumns + i % kColumns; };
      const auto top = static_cast<float>(HighestOf(type));
      Floats greatest(BlocksIn(kDepth, rows) * kColumns);
      for (size_t i = 0; i < weights.size(); ++i)
        greatest[block(i)] = std::max(greatest[block(i)], std::fabs(weights[i]));
      Floats scales(greatest.size());
      Bytes values(weights.size());
      ASSERT_EQ(SymmetricBlockQuantization(weights, ShapeOf({kDepth, kColumns}), rows, type, scales, values),
                absl::OkStatus());
      for (size_t i = 0; i < weights.size(); ++i) {
        ASSERT_EQ(scales[block(i)], greatest[block(i)] / top) << rows << " rows, at " << i;
        ASSERT_EQ(values[i], ReferenceLevel(weights[i], top / greatest[block(i)]))
            << rows << " rows, at " << i;
      }
    }
  }
}

TEST(BlockWeights, EmptyColumnsGetScaleOne) {
  Floats scales(2);
  EXPECT_EQ(SymmetricBlockQuantization({}, ShapeOf({0, 2}), 0, DataType::kInt4, scales, {}),
            absl::OkStatus());
  EXPECT_THAT(scales, Each(1));
}

TEST(SymmetricWeights, RefusalsNameTheFaultAndWriteNothing) {
  const Shape shape = ShapeOf({2, 3});
  const Floats weights(6, 1);
  Floats scales(2, 9);
  Bytes values(6, 9);
  EXPECT_THAT(SymmetricPerChannelQuantization(weights, shape, 2, scales, values), IsRefusedFor("axis 2"));
  EXPECT_THAT(SymmetricPerChannelQuantization(weights, shape, -2, scales, values), IsRefusedFor("axis -2"));
  EXPECT_THAT(SymmetricPerChannelQuantization(weights, shape, 1, scales, values),
              IsRefusedFor("scales has 2"));
  EXPECT_THAT(SymmetricPerChannelQuantization(Floats(7), shape, 0, scales, values),
              IsRefusedFor("weights has 7"));
  EXPECT_THAT(SymmetricPerChannelQuantization(weights, shape, 0, scales, {}),
              IsRefusedFor("quantized has 0"));
  EXPECT_THAT(SymmetricPerChannelQuantizeValues(weights, shape, 1, scales, values),
              IsRefusedFor("inverse_scales has 2"));
  for (const float bad : {0.0f, -1.0f, kGreatestDenormal, INFINITY, NAN}) {
    EXPECT_THAT(SymmetricPerChannelQuantizeValues(weights, shape, 0, Floats{1, bad}, values),
                IsRefusedFor("inverse_scales[1]"));
  }
  EXPECT_THAT(scales, Each(9));
  EXPECT_THAT(values, Each(9));
}

}  // namespace
}  // namespace rung
