#include <rung/codegen/float_primitives.h>
#include <rung/quant/block_weights.h>
#include <rung/quant/symmetric_weights.h>

#include <cmath>

#include "../support/device_test.h"

namespace rung::test {
namespace {

RUNG_DEVICE_SUITE(WeightOnlyDot);

using enum DataType;

TEST_P(WeightOnlyDot, EachBlockHasItsOwnScale) {
  std::vector<int32_t> weights(66, -8);
  weights[65] = 7;
  const Sample sample = With("WeightOnlyDot", {{"block_size", "32"}},
                             {Must(HostTensor::FromFloats({1, 33}, std::vector<float>(33, 0.5f))),
                              Must(HostTensor::FromInts({33, 2}, weights, kInt4)),
                              Must(HostTensor::FromFloats({2, 2}, {1, 2, 4, 8}))});
  const HostTensor expected = Must(HostTensor::FromFloats({1, 2}, {-128 - 16, -256 + 28}));
  const PreparedSample prepared = Must(Prepare(sample, Parameters::kOnDevice));
  EXPECT_TRUE(SameBits(expected, Must(sample.operation.reference(sample.inputs))));
  EXPECT_TRUE(SameBits(expected, RunGuarded(prepared.operation, prepared.inputs)));
}

TEST_P(WeightOnlyDot, LargeSweepStaysWithinTheBoundAndRepeats) {
  const Launch launches[] = {{.group_size = 4, .cooperative = false, .tile = {2, 32}},
                             {.group_size = 64, .tile = {1, 4, 4, 16}},
                             {.group_size = 32, .tile = {4, 4, 8, 1}}};
  for (const Launch& launch : launches) {
    for (const char* command :
         {"f32:1x1055 i4:1055x33 f32:33x33 block_size=32", "f32:17x65 i4:65x31 f32:2x31 block_size=64",
          "f16:3x512 i8:512x64 f16:64", "f16:5x16 i8:16x48 f16:1x48 block_size=128"}) {
      const Sample sample = Random(absl::StrCat("WeightOnlyDot ", command));
      EXPECT_TRUE(MatchesReference(sample, Parameters::kConstant, launch)) << command;
      const PreparedSample prepared = Must(Prepare(sample, Parameters::kConstant));
      EXPECT_TRUE(SameBits(RunGuarded(prepared.operation, prepared.inputs, launch),
                           RunGuarded(prepared.operation, prepared.inputs, launch)));
    }
  }
}

TEST(WeightOnlyDotBound, CatchesOneWrongWeight) {
  const Sample sample = Random("WeightOnlyDot f32:4x256 i4:256x8 f32:8x8 block_size=32");
  std::vector<HostTensor> changed = {sample.inputs[0], Must(sample.inputs[1].Clone()), sample.inputs[2]};
  changed[1].SetInt(77, changed[1].GetInt(77) ^ 1);
  EXPECT_EQ(Must(CompareWithReference(sample, Must(sample.operation.reference(changed)))).differing, 4);
  EXPECT_TRUE(FailsWith(
      Prepare(Random("WeightOnlyDot f32:1x64 i4:64x8 f32:4x8 block_size=16"), Parameters::kConstant),
      "multiple of 32"));
  EXPECT_TRUE(FailsWith(
      Prepare(Random("WeightOnlyDot f32:1x65 i4:65x8 f32:2x8 block_size=32"), Parameters::kConstant),
      "shape [3,8]"));
}

TEST(SymmetricBlockQuantization, ScalesEachBlockOfEachColumn) {
  const std::vector<float> weights = {14, 0, -3, kNan, 0.7f, -kInfinity};
  std::vector<float> scales(4);
  std::vector<int8_t> quantized(6);
  Must(SymmetricBlockQuantization(weights, Must(Shape::Create({3, 2})), 2, kInt4, scales, quantized));
  EXPECT_EQ(scales, (std::vector<float>{2, 1, 0.7f / 7, 1}));
  EXPECT_EQ(quantized, (std::vector<int8_t>{7, 0, -2, 0, 7, -7}));
  EXPECT_TRUE(
      FailsWith(SymmetricBlockQuantization(weights, Must(Shape::Create({3, 2})), 0, kInt4, scales, quantized),
                "2 scales"));
}

TEST(SymmetricBlockQuantization, WithoutBlocksEqualsPerChannel) {
  const HostTensor tensor = Must(RandomInput(Def(kFloat32, {70, 9}), Role::kData, 1));
  const std::span weights(reinterpret_cast<const float*>(tensor.bytes().data()), 630);
  std::vector<float> scales[2] = {std::vector<float>(9), std::vector<float>(9)};
  std::vector<int8_t> quantized[2] = {std::vector<int8_t>(630), std::vector<int8_t>(630)};
  Must(SymmetricBlockQuantization(weights, tensor.shape(), 0, kInt8, scales[0], quantized[0]));
  Must(SymmetricPerChannelQuantization(weights, tensor.shape(), 1, scales[1], quantized[1]));
  EXPECT_EQ(scales[0], scales[1]);
  EXPECT_EQ(quantized[0], quantized[1]);
}

}  // namespace
}  // namespace rung::test
