#include <rung/tasks/fake_quant.h>
#include <rung/tasks/operation_table.h>
#include <rung/tasks/quantize_and_dequantize_v2.h>
#include <rung/tasks/uniform_dequantize.h>
#include <rung/tasks/uniform_quantize.h>
#include <rung/tasks/uniform_requantize.h>

#include "../support/device_test.h"

namespace rung::test {
namespace {

const PartialShape kAnyRank;
const PartialShape kScalar = Shape();

PartialShape Dims(std::vector<int64_t> dims) { return PartialShape(std::move(dims)); }
std::string Text(const absl::StatusOr<PartialShape>& shape) { return Must(shape).ToString(); }

TEST(ShapeFunctions, AgreeWithEachOperationAndTakeUnknownRanks) {
  for (const OperationSpec& spec : Operations()) {
    for (const std::string& example : spec.examples) {
      const Sample sample = Random(spec.name + " " + example);
      const OperationDef definition = DefinitionOf(sample.inputs, 1);
      EXPECT_EQ(Text(sample.operation.shape(ShapesOf(definition))),
                Must(sample.operation.create(definition)).outputs[0].shape.ToString());
      EXPECT_TRUE(sample.operation.shape(Shapes(spec.inputs.size())).ok()) << spec.name;
      EXPECT_TRUE(FailsWith(sample.operation.shape({}), "not 0")) << spec.name;
      EXPECT_TRUE(FailsWith(sample.operation.create({}), "not 0")) << spec.name;
    }
  }
}

TEST(ShapeFunctions, LearnTheAxisFromTheParameters) {
  EXPECT_EQ(Text(UniformQuantizeShape({Dims({-1, -1}), Dims({-1}), Dims({5})}, {.quantization_axis = 1})),
            "[?,5]");
  EXPECT_EQ(Text(UniformDequantizeShape({Dims({-1, 2}), Dims({5}), kAnyRank}, {.quantization_axis = 0})),
            "[5,2]");
  EXPECT_EQ(Text(UniformQuantizeShape({kAnyRank, Dims({5}), Dims({5})}, {.quantization_axis = 3})), "?");
  EXPECT_EQ(Text(FakeQuantWithMinMaxVarsPerChannelShape({Dims({2, -1}), kAnyRank, Dims({3})}, {})), "[2,3]");
  EXPECT_EQ(Text(UniformRequantizeShape({Dims({-1}), kScalar, kScalar, Dims({4}), kAnyRank},
                                        {.output_quantization_axis = 0})),
            "[4]");
  EXPECT_EQ(Text(QuantizeAndDequantizeV2Shape({Dims({-1}), Dims({4}), Dims({7, 7})}, {.axis = 0})), "[?]");
}

TEST(ShapeFunctions, FindContradictionsInWhatIsKnown) {
  EXPECT_TRUE(FailsWith(UniformQuantizeShape({kAnyRank, Dims({5}), Dims({6})}, {.quantization_axis = 0}),
                        "zero_points has shape [6]"));
  EXPECT_TRUE(FailsWith(UniformQuantizeShape({Dims({4, -1}), Dims({5}), kAnyRank}, {.quantization_axis = 0}),
                        "must have shape [4]"));
  EXPECT_TRUE(FailsWith(UniformQuantizeShape({kAnyRank, Dims({-1}), kAnyRank}, {}), "must be a scalar"));
  EXPECT_TRUE(
      FailsWith(UniformQuantizeShape({Dims({-1}), kAnyRank, kAnyRank}, {.quantization_axis = 1}), "axis 1"));
  EXPECT_TRUE(FailsWith(UniformDequantizeShape({kAnyRank, kAnyRank, kAnyRank}, {.quantization_axis = -2}),
                        "axis -2"));
  EXPECT_TRUE(FailsWith(UniformRequantizeShape({kAnyRank, kAnyRank, Dims({3}), Dims({4}), kAnyRank},
                                               {.input_quantization_axis = 1, .output_quantization_axis = 1}),
                        "[3]"));
  EXPECT_TRUE(FailsWith(QuantizeAndDequantizeV3Shape({kAnyRank, kScalar, kScalar, Dims({1})}, {}),
                        "num_bits has shape [1]"));
  EXPECT_TRUE(FailsWith(QuantizeAndDequantizeV3Shape({kAnyRank, Dims({2}), kScalar, kScalar}, {}),
                        "input_min has shape [2]"));
}

TEST(OperationTable, NamesWhatIsWrongWithAnAttribute) {
  const auto bind = Must(FindOperation("QuantizeAndDequantizeV2"))->bind;
  EXPECT_TRUE(FailsWith(bind({{"bits", "8"}}), "no attribute 'bits'; there are signed_input, num_bits"));
  EXPECT_TRUE(FailsWith(bind({{"num_bits", "8.5"}}), "num_bits: '8.5' is not an integer"));
  EXPECT_TRUE(FailsWith(bind({{"axis", "4294967296"}}), "fits int32"));
  EXPECT_TRUE(FailsWith(bind({{"round_mode", "UP"}}), "one of HALF_TO_EVEN"));
  EXPECT_TRUE(FailsWith(Must(FindOperation("QuantizeAndDequantize"))->bind({{"min", "0"}, {"max", "1,5"}}),
                        "max: '1,5'"));
  EXPECT_TRUE(FailsWith(Must(FindOperation("QuantizeAndDequantize"))->bind({{"min", "0"}, {"max", "1"}}),
                        "scale=FLOAT is required"));
  EXPECT_TRUE(FailsWith(FindOperation("Quantize"), "UniformQuantize"));
}

}  // namespace
}  // namespace rung::test
