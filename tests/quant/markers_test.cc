#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rung/quant/denormals.h>
#include <rung/quant/markers.h>

#include <locale>
#include <sstream>
#include <vector>

#include "refusal.h"

namespace rung {
namespace {

using ::testing::ElementsAre;
using ::testing::StrEq;
using Floats = std::vector<float>;

constexpr const char* kV2 = "QuantizeAndDequantizeV2";
constexpr const char* kV3 = "QuantizeAndDequantizeV3";
constexpr const char* kVars = "FakeQuantWithMinMaxVars";
constexpr const char* kArgs = "FakeQuantWithMinMaxArgs";

UniformQuantizationScales Scales(float quantize, float dequantize) { return {{quantize}, {dequantize}}; }

TEST(Markers, AreTheFourOperations) {
  for (const char* op : {kV2, kV3, kVars, kArgs}) EXPECT_TRUE(IsQuantizeAndDequantizeOp(op)) << op;
  for (const char* op : {"", "QuantizeAndDequantize", "FakeQuantWithMinMaxVarsPerChannel"}) {
    EXPECT_FALSE(IsQuantizeAndDequantizeOp(op)) << op;
  }
  EXPECT_THAT(kExplicitQuantizationOpNames, ElementsAre(StrEq(kV2)));
}

TEST(Markers, QuantizeAndDequantizeScalesComeFromOneEnd) {
  for (const char* op : {kV2, kV3}) {
    EXPECT_EQ(ScalesFromRange({op}, -3, 3).value(), Scales(127.0f / 3, 3.0f / 127));
    EXPECT_EQ(ScalesFromRange({op}, -64, 1).value(), Scales(2, 0.5));
    EXPECT_EQ(ScalesFromRange({.op = op, .narrow_range = true}, -254, 1).value(), Scales(0.5, 2));
    EXPECT_EQ(ScalesFromRange({.op = op, .num_bits = 4, .signed_input = false}, -99, 30).value(),
              Scales(0.5, 2));
  }
}

TEST(Markers, FakeQuantScalesComeFromTheWidth) {
  for (const char* op : {kVars, kArgs}) {
    EXPECT_EQ(ScalesFromRange({op}, -6, 6).value(), Scales(21.25, 12.0f / 255));
    EXPECT_EQ(ScalesFromRange({.op = op, .num_bits = 2, .narrow_range = true}, 1, 9).value(),
              Scales(0.25, 4));
  }
}

TEST(Markers, ZerosAndTinyRangesGetScaleOne) {
  for (const char* op : kQuantizationOpNames) {
    for (const float end : {0.0f, FLT_MIN / 2, FLT_MIN * 100}) {
      EXPECT_EQ(ScalesFromRange({op}, -end, end).value(), Scales(1, 1)) << op << " " << end;
    }
  }
}

TEST(Markers, EveryScaleReturnedIsValid) {
  const Floats ends = {0, 1e-40, FLT_MIN, 1e-36, 1e-20, 1, 1e20, FLT_MAX, INFINITY, NAN};
  Floats both_signs = ends;
  for (const float end : ends) both_signs.push_back(-end);
  const QuantizationMarker markers[] = {
      {kV2}, {kV2, 1}, {kV2, 1, false}, {kV3, 61}, {kVars, 2, true, true}, {kArgs, 16}};
  for (const QuantizationMarker& marker : markers) {
    for (const float min : both_signs) {
      for (const float max : both_signs) {
        const auto scales = ScalesFromRange(marker, min, max).value_or(Scales(1, 1));
        EXPECT_TRUE(IsValidScale(scales.quantize_scale[0]) && IsValidScale(scales.dequantize_scale[0]))
            << marker.op << " [" << min << ", " << max << "] " << scales;
      }
    }
  }
}

TEST(Markers, RefuseWhatHasNoScales) {
  EXPECT_THAT(ScalesFromRange({"Relu"}, 0, 1), IsRefusedFor("'Relu'"));
  EXPECT_THAT(ScalesFromRange({kV2, 62}, 0, 1), IsRefusedFor("from 1 to 61, not 62"));
  EXPECT_THAT(ScalesFromRange({kV3, 0, false}, 0, 1), IsRefusedFor("from 1 to 62, not 0"));
  EXPECT_THAT(ScalesFromRange({kArgs, 17}, 0, 1), IsRefusedFor("from 2 to 16, not 17"));
  EXPECT_THAT(ScalesFromRange({kV2}, 2, 1), IsRefusedFor("[2, 1]"));
  EXPECT_THAT(ScalesFromRange({kV2}, 0, NAN), IsRefusedFor("[0, nan]"));
  EXPECT_THAT(ScalesFromRange({kVars}, 3, 3), IsRefusedFor("no width"));
  EXPECT_THAT(ScalesFromRange({kV2, 8, false}, -3, -1), IsRefusedFor("must be positive"));
}

TEST(Markers, EachChannelHasItsOwnScales) {
  const auto scales = ScalesFromRanges({kV2}, Floats{-64, 0, 0}, Floats{1, 0, 508}).value();
  EXPECT_THAT(scales.quantize_scale, ElementsAre(2, 1, 0.25));
  EXPECT_THAT(scales.dequantize_scale, ElementsAre(0.5, 1, 4));
  EXPECT_THAT(ScalesFromRanges({kV2}, Floats{0, 2}, Floats{1, 1}), IsRefusedFor("channel 1: range [2, 1]"));
  EXPECT_THAT(ScalesFromRanges({kV2}, Floats{0, 0}, Floats{1}), IsRefusedFor("2 mins but 1 maxes"));
}

struct DecimalComma : std::numpunct<char> {
  char do_decimal_point() const override { return ','; }
};

TEST(QuantizationScales, PrintAlikeInEveryLocale) {
  std::ostringstream stream;
  stream.imbue(std::locale(stream.getloc(), new DecimalComma));
  stream << PerChannelQuantizationScales<2>{{2, 3}, {0.5, 1.0f / 3}};
  EXPECT_EQ(stream.str(), "QuantizationScales[quantize={2,3},dequantize={0.5,0.333333}]");
  EXPECT_EQ(testing::PrintToString(Scales(1e6, 1e-6)),
            "QuantizationScales[quantize={1e+06},dequantize={1e-06}]");
  EXPECT_EQ(testing::PrintToString(PerChannelQuantizationScales<>{}),
            "QuantizationScales[quantize={},dequantize={}]");
}

}  // namespace
}  // namespace rung
