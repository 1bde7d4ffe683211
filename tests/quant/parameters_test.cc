// The scalar functions of quant/, against values worked out from their formulas.

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rung/quant/asymmetric_params.h>
#include <rung/quant/denormals.h>
#include <rung/quant/multiplier.h>
#include <rung/quant/num_elements.h>
#include <rung/quant/ranges.h>

#include <vector>

#include "refusal.h"

namespace rung {
namespace {

using ::testing::FieldsAre;
using Dims = std::vector<int64_t>;

constexpr float kDenormal = FLT_MIN / 2;

TEST(Denormals, CountAsZero) {
  EXPECT_EQ(FlushDenormal(kDenormal), 0);
  EXPECT_FALSE(std::signbit(FlushDenormal(-kDenormal)));
  EXPECT_EQ(FlushDenormal(-FLT_MIN), -FLT_MIN);
  EXPECT_TRUE(std::isnan(FlushDenormal(NAN)));
}

TEST(Denormals, QuotientIsTestedBeforeItIsRounded) {
  EXPECT_EQ(FlushedQuotient(2 * FLT_MIN, 2), FLT_MIN);
  // Halfway between FLT_MIN and the greatest denormal, so plain division rounds it up.
  EXPECT_EQ(FlushedQuotient(std::nextafter(2 * FLT_MIN, 0.0f), 2), 0);
  EXPECT_EQ(FlushedQuotient(-1, 0), -INFINITY);
  EXPECT_TRUE(std::isnan(FlushedQuotient(0, 0)));
}

TEST(Denormals, ValidScalesArePositiveNormalAndFinite) {
  for (const float scale : {FLT_MIN, 1.0f, FLT_MAX}) EXPECT_TRUE(IsValidScale(scale)) << scale;
  for (const float scale : {0.0f, -1.0f, kDenormal, INFINITY, NAN})
    EXPECT_FALSE(IsValidScale(scale)) << scale;
}

TEST(NumElements, MultipliesUpToTheLimitOfInt64) {
  EXPECT_EQ(NumElements({}).value(), 1);
  EXPECT_EQ(NumElements(Dims{2, 3, 4}).value(), 24);
  EXPECT_EQ(NumElements(Dims(62, 2)).value(), int64_t{1} << 62);
  EXPECT_EQ(NumElements(Dims{7, INT64_MAX / 7}).value(), INT64_MAX);
  EXPECT_EQ(NumElements(Dims{INT64_MAX, INT64_MAX, 0}).value(), 0);
  EXPECT_THAT(NumElements(Dims(63, 2)), IsRefusedFor("overflows"));
  EXPECT_THAT(NumElements(Dims{0, -1}), IsRefusedFor("[0,-1] has a negative"));
}

TEST(Levels, FollowEachOperation) {
  EXPECT_THAT(QuantizeAndDequantizeLevels(8, true, false), FieldsAre(-128, 127));
  EXPECT_THAT(QuantizeAndDequantizeLevels(8, true, true), FieldsAre(-127, 127));
  EXPECT_THAT(QuantizeAndDequantizeLevels(8, false, true), FieldsAre(0, 255));
  EXPECT_THAT(QuantizeAndDequantizeLevels(1, true, false), FieldsAre(-1, 0));
  EXPECT_THAT(QuantizeAndDequantizeLevels(61, true, true), FieldsAre(-0x1p60f, 0x1p60f));
  EXPECT_THAT(QuantizeAndDequantizeLevels(62, false, false), FieldsAre(0, 0x1p62f));
  EXPECT_THAT(FakeQuantLevels(2, false), FieldsAre(0, 3));
  EXPECT_THAT(FakeQuantLevels(16, true), FieldsAre(1, 65535));
}

TEST(NudgeRange, PutsZeroOnALevel) {
  // Zero would be at level 0.25, 0.5 (a tie, which goes up) and 1.5.
  EXPECT_THAT(NudgeRange(-0.0625, 63.6875, {0, 255}), FieldsAre(0, 63.75, 0.25, 4, 0));
  EXPECT_THAT(NudgeRange(-0.125, 63.625, {0, 255}), FieldsAre(-0.25, 63.5, 0.25, 4, 1));
  EXPECT_THAT(NudgeRange(-0.125, 63.375, {1, 255}), FieldsAre(-0.25, 63.25, 0.25, 4, 1));
}

TEST(NudgeRange, MovesARangeThatExcludesZero) {
  EXPECT_THAT(NudgeRange(1, 7, {0, 3}), FieldsAre(0, 6, 2, 0.5, 0));
  EXPECT_THAT(NudgeRange(-7, -1, {0, 3}), FieldsAre(-6, 0, 2, 0.5, 3));
}

TEST(NudgeRange, EqualEndsGiveNanUnlessTheyAreZero) {
  EXPECT_THAT(NudgeRange(-kDenormal, 0, {0, 255}), FieldsAre(0, 0, 1, 1, 0));
  EXPECT_TRUE(std::isnan(NudgeRange(3, 3, {0, 255}).zero_level));
}

TEST(CenterRangeOnZero, KeepsTheEndThatNeedsTheLargerStep) {
  EXPECT_THAT(CenterRangeOnZero(-64, 1, {-128, 127}), FieldsAre(-64, 63.5, 2, 0.5));
  EXPECT_THAT(CenterRangeOnZero(1, 254, {-128, 127}), FieldsAre(-256, 254, 0.5, 2));
  EXPECT_THAT(CenterRangeOnZero(-900, 63.75, {0, 255}), FieldsAre(0, 63.75, 4, 0.25));
  EXPECT_THAT(CenterRangeOnZero(0, kDenormal, {-128, 127}), FieldsAre(0, 0, FLT_MAX, 0));
}

TEST(QuantizeMultiplier, RoundsTheMantissaTo31Bits) {
  EXPECT_THAT(QuantizeMultiplier(1), FieldsAre(1 << 30, 1));
  EXPECT_THAT(QuantizeMultiplier(0.375), FieldsAre(3 << 29, -1));
  EXPECT_THAT(QuantizeMultiplier(1.0 / 3), FieldsAre(0x55555555, -1));
  EXPECT_THAT(QuantizeMultiplier(0.5 + 0x1p-32), FieldsAre((1 << 30) + 1, 0));
  EXPECT_THAT(QuantizeMultiplier(1 - 0x1p-32), FieldsAre(1 << 30, 1));
}

TEST(QuantizeMultiplier, SaturatesAtBothEnds) {
  EXPECT_THAT(QuantizeMultiplier(0x1p-32), FieldsAre(1 << 30, -31));
  EXPECT_THAT(QuantizeMultiplier(0x1.fp-33), FieldsAre(0, 0));
  EXPECT_THAT(QuantizeMultiplier(0x1p29), FieldsAre(1 << 30, 30));
  EXPECT_THAT(QuantizeMultiplier(0x1p30), FieldsAre(INT32_MAX, 30));
}

AsymmetricQuantizationParams Int8Params(float min, float max) {
  return GetAsymmetricQuantizationParams(min, max, -128, 127).value();
}

TEST(AsymmetricParams, WidenTheRangeToZeroWithoutNudgingIt) {
  EXPECT_THAT(Int8Params(1, 510), FieldsAre(0, 510, 2, -128));
  EXPECT_THAT(Int8Params(-510, -1), FieldsAre(-510, 0, 2, 127));
  EXPECT_THAT(Int8Params(-10.25, 244.75), FieldsAre(-10.25, 244.75, 1, -118));
}

TEST(AsymmetricParams, RoundTheZeroPointAwayFromZero) {
  EXPECT_EQ(Int8Params(-125.5, 129.5).zero_point, -3);
  EXPECT_EQ(Int8Params(-130.5, 124.5).zero_point, 3);
}

TEST(AsymmetricParams, ClampTheZeroPointBeforeNarrowingIt) {
  EXPECT_THAT(GetAsymmetricQuantizationParams(-1, 0, INT32_MIN, INT32_MAX).value(),
              FieldsAre(-1, 0, 0x1p-32f, INT32_MAX));
}

TEST(AsymmetricParams, GiveScaleOneToZerosAndToTinyRanges) {
  EXPECT_THAT(Int8Params(0, 0), FieldsAre(0, 0, 1, -128));
  EXPECT_THAT(Int8Params(-kDenormal, kDenormal), FieldsAre(0, 0, 1, -128));
  EXPECT_EQ(Int8Params(0, 254 * FLT_MIN).scale, 1);
  EXPECT_EQ(Int8Params(0, 255 * FLT_MIN).scale, FLT_MIN);
}

TEST(AsymmetricParams, RefuseWhatHasNoScale) {
  EXPECT_THAT(GetAsymmetricQuantizationParams(NAN, 1, 0, 255), IsRefusedFor("[nan, 1] is not finite"));
  EXPECT_THAT(GetAsymmetricQuantizationParams(0, INFINITY, 0, 255), IsRefusedFor("[0, inf]"));
  EXPECT_THAT(GetAsymmetricQuantizationParams(2, 1, 0, 255), IsRefusedFor("[2, 1] has its min above"));
  EXPECT_THAT(GetAsymmetricQuantizationParams(-FLT_MAX, FLT_MAX, 0, 255), IsRefusedFor("overflows"));
  EXPECT_THAT(GetAsymmetricQuantizationParams(0, 1, 5, 5), IsRefusedFor("quant_min 5"));
  EXPECT_THAT(GetAsymmetricQuantizationParams(0, 1, INT32_MAX - 1, INT32_MAX), IsRefusedFor("float32"));
}

}  // namespace
}  // namespace rung
