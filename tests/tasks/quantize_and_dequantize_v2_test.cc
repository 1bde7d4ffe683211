#include <rung/codegen/float_primitives.h>

#include <random>

#include "../support/device_test.h"

namespace rung::test {
namespace {

RUNG_DEVICE_SUITE(QuantizeAndDequantizeV2);

TEST_P(QuantizeAndDequantizeV2, TheRangeOfTheDataLeavesOutNan) {
  const Sample sample = With("QuantizeAndDequantizeV2", {{"num_bits", "3"}},
                             {Floats({kNan, 6, 1, 3, -4.9f}), Floats({}), Int(0)});
  EXPECT_TRUE(Gives(sample, Floats({kNan, 6, 0, 4, -4})));
}

TEST_P(QuantizeAndDequantizeV2, AnInfinityOrOnlyNanSpoilsItsOwnChannel) {
  const auto matrix = [](const std::vector<float>& values) {
    return Must(HostTensor::FromFloats({2, 3}, values));
  };
  const Sample sample = With("QuantizeAndDequantizeV2", {{"axis", "1"}},
                             {matrix({kInfinity, kNan, 127, 1, kNan, 2.5f}), Float(0), Float(0)});
  EXPECT_TRUE(Gives(sample, matrix({kNan, kNan, 127, kNan, kNan, 2})));
}

// Each channel's one extreme element decides all of its results, so none may be missed or lent to a
// neighbour.
TEST_P(QuantizeAndDequantizeV2, TheReductionFindsEachChannelsExtreme) {
  const std::vector<std::array<int, 3>> layouts = {{1, 1, 9},   {1, 1, 9001}, {1, 3, 1030},
                                                   {3, 5, 67},  {1, 37, 9},   {901, 3, 1},
                                                   {67, 16, 1}, {70, 5, 3},   {3, 11, 2}};
  std::mt19937 random(1);
  for (const Launch& launch : {Launch{64, 4, 1, true}, Launch{4, 16, 1, false}}) {
    for (const auto& [outer, channels, inner] : layouts) {
      for (const char* place : {"first", "last", "anywhere"}) {
        const char* type = place[0] == 'l' && outer % 3 == 1 ? "f16" : "f32";
        const std::string command = absl::StrCat("QuantizeAndDequantizeV2 ", type, ":", outer, "x", channels,
                                                 "x", inner, " f32: f32: axis=1");
        Sample sample = Random(command);
        for (int c = 0; c < channels; ++c) {
          const int at = place[0] == 'f'   ? 0
                         : place[0] == 'l' ? outer * inner - 1
                                           : static_cast<int>(random() % (outer * inner));
          sample.inputs[0].SetFloat((at / inner * channels + c) * inner + at % inner,
                                    (c % 2 == 0 ? 1.0f : -1.0f) * static_cast<float>(9 + random() % 90));
        }
        sample.inputs[0].SetFloat(sample.inputs[0].size() / 2, kNan);
        EXPECT_TRUE(MatchesReference(sample, Parameters::kConstant, launch))
            << command << ", extreme " << place;
      }
    }
  }
}

TEST_P(QuantizeAndDequantizeV2, V3TakesAnyNumberOfBitsFromTheDevice) {
  for (const char* is_signed : {"true", "false"}) {
    for (const int bits : {1, 2, 8, 24, 25, 26, 32, 61}) {
      Sample sample = Random(absl::StrCat(
          "QuantizeAndDequantizeV3 f32:50 f32:1 f32:1 i32: narrow_range=true signed_input=", is_signed));
      sample.inputs[3] = Int(bits);
      EXPECT_TRUE(MatchesReference(sample)) << bits << " " << is_signed;
    }
  }
}

TEST_P(QuantizeAndDequantizeV2, BitsOutOfRangeAreRefusedOrGiveNan) {
  const Sample sample = With("QuantizeAndDequantizeV3", {}, {Floats({1, 2}), Float(-3), Float(3), Int(62)});
  EXPECT_TRUE(FailsWith(Prepare(sample, Parameters::kConstant), "num_bits is 62"));
  EXPECT_TRUE(
      SameBits(Floats({kNan, kNan}),
               RunGuarded(Must(sample.operation.create(DefinitionOf(sample.inputs, 4))), sample.inputs)));
}

}  // namespace
}  // namespace rung::test
