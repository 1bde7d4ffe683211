#include <rung/codegen/float_primitives.h>

#include <cfloat>
#include <iomanip>
#include <sstream>

#include "../support/device_test.h"

namespace rung::test {
namespace {

RUNG_DEVICE_SUITE(FakeQuant);

absl::Status Refusal(const std::string& command) {
  const Sample sample = Random(command);
  return sample.operation.reference(sample.inputs).status();
}

TEST_P(FakeQuant, QuantizeAndDequantizeRoundsTiesAwayAndTakesNanToMin) {
  const Sample sample = With("QuantizeAndDequantize", {{"min", "-1"}, {"max", "1.1"}, {"scale", "0.5"}},
                             {Floats({-0.75f, 0.25f, -0.7500001f, kNan, kInfinity, -kInfinity, -0.0f})});
  EXPECT_TRUE(Gives(sample, Floats({-0.5f, 0.5f, -1, -1, 1, -1, 0})));
}

TEST_P(FakeQuant, DenormalsCountAsZeroEverywhere) {
  // Kept, the first input would reach level 1, and so would the difference of the second from `min`.
  EXPECT_TRUE(Gives(
      With("QuantizeAndDequantize", {{"min", "0"}, {"max", "1"}, {"scale", "1.2e-38"}}, {Floats({1.1e-38f})}),
      Floats({0})));
  EXPECT_TRUE(Gives(With("QuantizeAndDequantize", {{"min", "2e-38"}, {"max", "1"}, {"scale", "1.2e-38"}},
                         {Floats({3e-38f})}),
                    Floats({2e-38f})));
}

TEST_P(FakeQuant, ARangeWithoutZeroIsMoved) {
  const Sample sample = With("FakeQuantWithMinMaxVars", {{"num_bits", "2"}},
                             {Floats({-1, 0.5f, 1.49f, 9, kNan}), Float(1), Float(4)});
  EXPECT_TRUE(Gives(sample, Floats({0, 1, 1, 3, kNan})));
}

TEST_P(FakeQuant, ARangeOfOnePointGivesZeroOrNan) {
  const HostTensor data = Floats({kNan, 5, 5});
  EXPECT_TRUE(Gives(With("FakeQuantWithMinMaxVars", {}, {data, Float(0), Float(-0.0f)}), Floats({0, 0, 0})));
  EXPECT_TRUE(Gives(
      With("FakeQuantWithMinMaxVarsPerChannel", {}, {data, Floats({0, 2, 0}), Floats({0, 2, kInfinity})}),
      Floats({0, kNan, kNan})));
}

TEST_P(FakeQuant, TheDeviceNudgesAnyRangeAsTheHostDoes) {
  const std::vector<float> ends = {0, 1e-40f, FLT_MIN, 3e-38f,  1e-36f,    1e-6f, 0.1f,
                                   1, 127.5f, 1e30f,   FLT_MAX, kInfinity, kNan};
  std::vector<float> min;
  std::vector<float> max;
  for (size_t i = 0; i < 4 * ends.size() * ends.size(); ++i) {
    min.push_back(ends[i / 4 % ends.size()] * (i % 2 == 0 ? 1.0f : -1.0f));
    max.push_back(ends[i / 4 / ends.size()] * (i % 4 < 2 ? 1.0f : -1.0f));
  }
  std::vector<float> data = min;
  data.insert(data.end(), max.begin(), max.end());
  for (size_t i = 0; i < min.size(); ++i) data.push_back(min[i] * 0.3f + max[i] * 0.7f);
  data.resize(4 * min.size(), kNan);
  const HostTensor input = Must(HostTensor::FromFloats({4, std::ssize(min)}, data));
  for (const char* bits : {"2", "8", "16"}) {
    for (const char* narrow : {"false", "true"}) {
      const Attributes attributes = {{"num_bits", bits}, {"narrow_range", narrow}};
      EXPECT_TRUE(MatchesReference(
          With("FakeQuantWithMinMaxVarsPerChannel", attributes, {input, Floats(min), Floats(max)})))
          << bits;
      Attributes v2 = attributes;
      v2.insert(
          {{"range_given", "true"}, {"axis", "1"}, {"signed_input", bits[0] == '8' ? "false" : "true"}});
      EXPECT_TRUE(MatchesReference(With("QuantizeAndDequantizeV2", v2, {input, Floats(min), Floats(max)})))
          << bits;
    }
  }
  for (size_t i = 0; i < min.size(); i += 5) {
    const HostTensor values = Floats({min[i], max[i], data[2 * min.size() + i], kNan});
    EXPECT_TRUE(MatchesReference(With("FakeQuantWithMinMaxVars", {}, {values, Float(min[i]), Float(max[i])})))
        << min[i] << " " << max[i];
  }
}

TEST_P(FakeQuant, VarsDividesWhereArgsMultiplies) {
  const Sample vars = OnTies("FakeQuantWithMinMaxVars f32:2000 f32: f32:", 5);
  const auto text = [&](int input) {
    return (std::ostringstream() << std::setprecision(9) << vars.inputs[input].GetFloat(0)).str();
  };
  const Sample args = With("FakeQuantWithMinMaxArgs", {{"min", text(1)}, {"max", text(2)}}, {vars.inputs[0]});
  EXPECT_GT(Compare(Must(vars.operation.reference(vars.inputs)), Must(args.operation.reference(args.inputs)))
                .differing,
            0);
  EXPECT_TRUE(MatchesReference(vars));
  EXPECT_TRUE(MatchesReference(args));
}

TEST_P(FakeQuant, Float16KeepsAScaleThatItCouldNotHold) {
  // The inverse of this scale overflows float16, and each level is a float16 denormal.
  const Sample sample = With("QuantizeAndDequantize", {{"min", "0"}, {"max", "1e-4"}, {"scale", "1e-6"}},
                             {Floats({3.1e-6f, 1e-7f, 1}, DataType::kFloat16)});
  EXPECT_TRUE(Gives(sample, Floats({3e-6f, 0, 1e-4f}, DataType::kFloat16)));
}

TEST(FakeQuantRefusals, NameTheCause) {
  EXPECT_TRUE(FailsWith(Refusal("QuantizeAndDequantize f32:4 min=0 max=1 scale=0"), "scale is 0"));
  EXPECT_TRUE(FailsWith(Refusal("QuantizeAndDequantize f32:4 min=0 max=1 scale=1e-40"), "denormal"));
  EXPECT_TRUE(FailsWith(Refusal("QuantizeAndDequantize f32:4 min=2 max=1 scale=1"), "min is 2"));
  EXPECT_TRUE(FailsWith(Refusal("QuantizeAndDequantize f32:4 min=nan max=1 scale=1"), "finite"));
  EXPECT_TRUE(FailsWith(Refusal("FakeQuantWithMinMaxArgs i8:4"), "inputs is int8; convert it to float32"));
  EXPECT_TRUE(FailsWith(Refusal("FakeQuantWithMinMaxArgs f32:0 min=1 max=1"), "less than max"));
  EXPECT_TRUE(FailsWith(Refusal("FakeQuantWithMinMaxVars f32:4 f32: f32: num_bits=17"), "num_bits is 17"));
  EXPECT_TRUE(FailsWith(Refusal("FakeQuantWithMinMaxVars f32:4 f32: f32:1"), "max has shape [1]"));
  EXPECT_TRUE(
      FailsWith(Refusal("FakeQuantWithMinMaxVarsPerChannel f32:4x3 f32:4 f32:3"), "min has shape [4]"));
  EXPECT_TRUE(FailsWith(Refusal("FakeQuantWithMinMaxVarsPerChannel f32: f32:1 f32:1"), "rank 0"));
}

}  // namespace
}  // namespace rung::test
