// The layers behind LiteRT's operators, against their references. tests/frontends/delegate holds both against
// LiteRT itself.

#include <rung/tasks/batch_product.h>
#include <rung/tasks/byte_functions.h>
#include <rung/tasks/float_functions.h>
#include <rung/tasks/normalize.h>
#include <rung/tasks/pool.h>
#include <rung/tasks/quantized_binary.h>
#include <rung/tasks/reduce.h>
#include <rung/tasks/resize.h>
#include <rung/tasks/softmax.h>

#include <cmath>

#include "../support/network_test.h"

namespace rung::test {
namespace {

using enum DataType;

class ModelLayers : public DeviceTest {
 protected:
  // On random inputs such as "i8:2x3", the first with the extremes of its type if asked.
  static testing::AssertionResult Matches(const BoundOperation& operation,
                                          const std::vector<std::string>& inputs, bool extremes = false,
                                          const std::optional<Launch>& launch = std::nullopt) {
    Sample sample = {operation};
    for (const std::string& text : inputs)
      sample.inputs.push_back(
          Must(RandomInput(Must(ParseTensorDef(text)), Role::kData, sample.inputs.size() + 1)));
    if (extremes) ScatterExtremes(sample, 1);
    return MatchesReference(sample, Parameters::kOnDevice, launch) << " for " << inputs[0];
  }
};
RUNG_ON_EACH_BACKEND(ModelLayers);

TEST_P(ModelLayers, FunctionsToBytes) {
  ByteTable scrambled;
  ByteTable shifted;
  for (int i = 0; i < 256; ++i) {
    scrambled[i] = i * 37 % 256;
    shifted[i] = std::clamp(i - 100, -90, 127);
  }
  EXPECT_TRUE(Matches(LookUp(scrambled, kUint8), {"i8:1027"}));
  EXPECT_TRUE(Matches(LookUp(shifted, kInt8), {"u8:1027"}));
  EXPECT_TRUE(Gives({QuantizeHalfAway(0.5f, -3, kInt8), {Floats({0.25f, -0.25f, 0.2f, 1e30f, NAN})}},
                    Ints({-2, -4, -3, 127, -128}, kInt8)));
  // A third, with a mantissa below 2^30.
  EXPECT_TRUE(Gives({RescaleSum(10, {715827883, 0}, 5, kUint8), {Ints({10, 14, 15, -100, 9000})}},
                    Ints({5, 6, 7, 0, 255}, kUint8)));
}

TEST_P(ModelLayers, QuantizedArithmetic) {
  using enum QuantizedBinaryKind;
  for (const auto& [kind, ratio] : {std::pair(kAdd, 1.3e-6),
                                    {kSub, 0x1p-20},
                                    {kSquaredDifference, 1e-6},
                                    {kMul, 0.011},
                                    {kPrelu, 0.007}}) {
    const QuantizedBinaryAttributes attr = {
        kind, -7,   20, QuantizeMultiplier(0.5), QuantizeMultiplier(0.17), QuantizeMultiplier(ratio),
        -11,  -120, 125};
    EXPECT_TRUE(Matches(QuantizedBinary(attr), {"i8:9x32", "i8:32"}));
  }
}

TEST_P(ModelLayers, Normalization) {
  const HostTensor sums = Ints({25, 25, 0, 1, 2, 1 << 30});
  std::vector<HostTensor> inputs = {Ints({3, -4, 0, 1, 1, 100}, kInt8)};
  for (const RootPart part : {RootPart::kMantissa, RootPart::kExponent}) {
    inputs.push_back(Must(InverseRootOf(part).reference({sums})));
    EXPECT_TRUE(MatchesReference({InverseRootOf(part), {sums}}));
  }
  EXPECT_TRUE(Gives({Normalize(0), inputs}, Ints({77, -102, 0, 127, 91, 0}, kInt8)));
}

TEST_P(ModelLayers, FloatFunctionsKeepTheirBounds) {
  std::vector<float> values = {NAN, INFINITY, -INFINITY, 0, 1e-30f, -1e-38f, 3e38f, -3e38f};
  for (int i = 0; i < 1020; ++i) {
    values.push_back(std::exp2(static_cast<float>(i) / 60 - 10));
    values.push_back(-values.back());
  }
  using enum FloatFunctionKind;
  for (const FloatFunctionKind kind : {kExp, kLogistic, kTanh, kGelu, kGeluApproximate})
    EXPECT_TRUE(MatchesReference({FloatFunction(kind), {Floats(values)}}, Parameters::kOnDevice))
        << static_cast<int>(kind);
  EXPECT_TRUE(Matches(ClampTo(-1, 0.5), {"f32:64"}, true));
}

TEST_P(ModelLayers, FloorIsTakenBeforeTheQuotientIsRounded) {
  EXPECT_TRUE(Gives({FloorOfQuotient(),
                     {Floats({1, -1, 6, -6, -1e-30f, 0, -1, 3, 0.9f, -0.9f}),
                      Floats({0.1f, 0.1f, 3, 3, 1e30f, -2, INFINITY, 0, 0.3f, 0.3f})}},
                    Floats({9, -10, 2, -2, -1, 0, 0, INFINITY, 2, -3})));
}

TEST_P(ModelLayers, Reductions) {
  using enum ReduceKind;
  EXPECT_TRUE(Matches(Reduce({kSum, 32}), {"i8:3x75x1"}));
  EXPECT_TRUE(Matches(Reduce({kSum, 16}), {"u8:2x37x5"}));
  EXPECT_TRUE(Matches(Reduce({kSum, 64}), {"f32:16x48x1"}));
  EXPECT_TRUE(Matches(Reduce({.chunk = 64, .in_order = true}), {"f32:2x48x16"}));
  EXPECT_TRUE(Matches(Reduce({kMax, 64}), {"f32:5x21x1"}, true));
  EXPECT_TRUE(Matches(Reduce({kMin, 16}), {"i8:7x9x1"}));
  EXPECT_TRUE(Matches(Reduce({kKeyOfMax, 32}), {"u8:16x21x1"}));
  EXPECT_TRUE(Matches(Reduce({kKeyOfMin, 16}), {"i8:1x40x17"}));
}

TEST_P(ModelLayers, KeysNameTheFirstExtreme) {
  const HostTensor values =
      Must(HostTensor::FromInts({2, 4, 1}, {-5, 7, 7, -128, -128, -128, -128, -128}, kInt8));
  const HostTensor keys = Must(Reduce({ReduceKind::kKeyOfMax}).reference({values}));
  EXPECT_TRUE(Gives({IndexOfKey(true), {keys}}, Must(HostTensor::FromInts({2, 1, 1, 2}, {1, 0, 0, 0}))));
  EXPECT_TRUE(Matches(IndexOfKey(true), {"i32:301"}));
}

TEST_P(ModelLayers, Pools) {
  const PoolWindow rows = {.size = 3, .stride = 2, .before = 1, .count = 3};
  const PoolWindow columns = {.size = 4, .stride = 1, .before = 1, .count = 6};
  EXPECT_TRUE(Matches(Pool({true, rows, columns}), {"i8:2x5x6x3"}));
  EXPECT_TRUE(Matches(Pool({true, rows, columns}), {"f32:1x5x6x16"}));
  EXPECT_TRUE(Matches(Pool({false, rows, columns}), {"u8:1x5x6x8"}));
  EXPECT_TRUE(Gives({AverageOfSum(4, kInt8), {Ints({2, -2, 5, -512})}}, Ints({1, -1, 1, -128}, kInt8)));
}

TEST_P(ModelLayers, Resizes) {
  EXPECT_TRUE(Matches(ResizeBilinear({7, 5, false, true, kInt8}), {"i8:2x3x4x8"}));
  EXPECT_TRUE(Matches(ResizeBilinear({7, 9, true, false, kUint8}), {"u8:1x3x4x3"}));
  EXPECT_TRUE(Matches(ResizeBilinear({2, 7, false, true, kFloat32}), {"f32:1x3x4x4"}));
  EXPECT_TRUE(FailsWith(ResizeBilinear({513, 1, false, false, kInt8}).create({{Def(kInt8, {1, 1, 1, 1})}}),
                        "out of the image"));
}

TEST_P(ModelLayers, BatchProducts) {
  EXPECT_TRUE(Matches(BatchProduct({-3, 100}), {"i8:2x1x3x12", "i8:3x12x5"}));
  EXPECT_TRUE(Matches(BatchProduct({200, 3}), {"u8:2x9x32", "u8:2x32x35"}));
  EXPECT_TRUE(Matches(BatchProduct(), {"i8:1x4", "i8:2x4x1"}));
  EXPECT_TRUE(Matches(BatchProduct(), {"f32:2x3x7", "f32:7x16"}));
  EXPECT_TRUE(FailsWith(BatchProduct().create({{Def(kInt8, {2, 9}), Def(kInt8, {9, 2})}}), "multiple of 4"));
}

TEST_P(ModelLayers, EveryLaunchOfALargeBatchProductGivesTheSameBits) {
  const Sample sample = {BatchProduct({-128, 127}),
                         {Noise(kInt8, {3, 37, 48}), Noise(kInt8, {3, 48, 70}, 2)}};
  for (const Family family : {Family::kCpu, Family::kNvidia}) {
    DeviceInfo device = runtime().info();
    device.family = family;
    for (const Launch& launch : Must(Prepare(sample, Parameters::kOnDevice)).operation.launches(device))
      EXPECT_TRUE(MatchesReference(sample, Parameters::kOnDevice, launch));
  }
}

TEST_P(ModelLayers, Softmaxes) {
  Exponentials exponentials = {INT32_MAX};
  for (int d = 1; d < 256; ++d) exponentials[d] = static_cast<int32_t>(std::ldexp(std::exp(-0.1 * d), 31));
  for (const char* logits : {"i8:7x3", "u8:1x1001", "i8:5x38", "u8:3x12", "i8:67x21", "u8:65x32"})
    EXPECT_TRUE(Matches(QuantizedSoftmax(exponentials), {logits}));
  // A GPU's teams, which take several such rows in turn. Oclgrind sees whether they race.
  for (const char* logits : {"i8:8x101", "u8:5x30", "i8:3x303"})
    EXPECT_TRUE(Matches(QuantizedSoftmax(exponentials), {logits}, false, Launch{64, 4}));
  // So many equal logits overflow LiteRT's sum.
  EXPECT_TRUE(Gives({QuantizedSoftmax(exponentials), {Ints(std::vector(5000, 9), kUint8)}},
                    Ints(std::vector(5000, 0), kUint8)));
  for (const char* logits : {"f32:3x128", "f32:5x11", "f32:66x19", "f32:65x1024", "f32:65x1025"})
    EXPECT_TRUE(Matches(Softmax(0.7f), {logits}));
}

}  // namespace
}  // namespace rung::test
