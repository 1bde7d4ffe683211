#include <rung/tasks/transpose.h>

#include <absl/strings/str_join.h>

#include <cstring>
#include <numeric>
#include <random>

#include "../support/device_test.h"

namespace rung::test {
namespace {

using enum DataType;

HostTensor RandomBits(const TensorDef& def) {
  HostTensor tensor = Must(HostTensor::Zeros(def));
  std::mt19937 random(1);
  for (std::byte& byte : tensor.bytes()) byte = static_cast<std::byte>(random());
  return tensor;
}

HostTensor TransposeWithLoops(const HostTensor& input, const std::vector<int>& order) {
  std::vector<int64_t> dims(order.size());
  std::vector<int64_t> strides(order.size());
  for (size_t i = 0; i < order.size(); ++i) {
    dims[i] = input.shape()[order[i]];
    strides[i] = input.shape().SplitAt(order[i]).inner;
  }
  HostTensor output = Must(HostTensor::Zeros(Def(input.def().type, dims)));
  const int bytes = BitsOf(input.def().type) / 8;
  for (int64_t to = 0, count = output.size(); to < count; ++to) {
    int64_t from = 0;
    for (int64_t axis = std::ssize(dims) - 1, rest = to; axis >= 0; rest /= dims[axis--])
      from += rest % dims[axis] * strides[axis];
    std::memcpy(&output.bytes()[to * bytes], &input.bytes()[from * bytes], bytes);
  }
  return output;
}

RUNG_DEVICE_SUITE(TransposeTest);

// Bytes are compared, as the random floats take in NaNs of every kind.
testing::AssertionResult SameBytes(const HostTensor& expected, const HostTensor& actual) {
  return testing::AssertionResult(
             expected.def() == actual.def() &&
             std::memcmp(expected.bytes().data(), actual.bytes().data(), expected.bytes().size()) == 0)
         << "for an output of " << expected.def().ToString();
}

TEST_P(TransposeTest, EachTypeMatchesPlainLoops) {
  const std::vector<int> order = {0, 2, 1};
  for (const TensorDef& def : {Def(kFloat32, {2, 37, 19}), Def(kFloat16, {2, 18, 34}),
                               Def(kInt8, {2, 36, 20}), Def(kInt8, {3, 37, 19}), Def(kInt16, {1, 9, 35})}) {
    const HostTensor input = RandomBits(def);
    EXPECT_TRUE(SameBytes(TransposeWithLoops(input, order),
                          RunGuarded(Must(CreateTranspose({{def}}, order)), {input})));
  }
}

TEST_P(TransposeTest, LargeSweepOfEdgesForACpusLaunchAndAGpus) {
  for (const DataType type : {kFloat32, kInt16, kUint8}) {
    const int per_word = 32 / BitsOf(type);
    const GPUOperation any = Must(CreateTranspose({{Def(type, {8, 8})}}, {1, 0}));
    for (const Family family : {Family::kCpu, Family::kUnknown}) {
      const Launch launch = any.launches({.family = family, .target = runtime().info().target}).front();
      const int tile = launch.lanes;
      const int block = tile * launch.repeats;
      // In words. Each alignment is a program of its own, so both sides are aligned or neither is.
      const std::pair<int, int> sizes[] = {{2 * tile, 9 * block},         {2 * block + tile, 8 * block},
                                           {2 * tile + 1, 9 * block - 1}, {3 * block - 1, 8 * block + 1},
                                           {2 * block, 8 * block},        {tile, block}};
      for (int i = 0; i < std::ssize(sizes); ++i) {
        // The last two have an element more.
        const TensorDef def =
            Def(type, {sizes[i].first * per_word + i / 4, sizes[i].second * per_word + i / 4});
        const HostTensor input = RandomBits(def);
        EXPECT_TRUE(SameBytes(TransposeWithLoops(input, {1, 0}),
                              RunGuarded(Must(CreateTranspose({{def}}, {1, 0})), {input}, launch)))
            << launch.ToString();
      }
    }
  }
}

TEST_P(TransposeTest, LargeSetOfEveryOrderOfFiveAxes) {
  const TensorDef def = Def(kInt32, {5, 1, 7, 6, 5});
  const HostTensor input = RandomBits(def);
  std::vector<int> order = {0, 1, 2, 3, 4};
  do {
    const absl::StatusOr<GPUOperation> operation = CreateTranspose({{def}}, order);
    if (order[4] == 4 || (order[4] == 1 && order[3] == 4)) {
      EXPECT_TRUE(FailsWith(operation, "keeps the innermost axis"));
    } else {
      EXPECT_TRUE(SameBytes(TransposeWithLoops(input, order), RunGuarded(Must(operation), {input})))
          << absl::StrJoin(order, ",");
    }
  } while (std::next_permutation(order.begin(), order.end()));
}

TEST_P(TransposeTest, TheHighestRankReversed) {
  const TensorDef def = Def(kInt8, {8, 2, 3, 2, 2, 3, 2, 12});
  const std::vector<int> order = {7, 6, 5, 4, 3, 2, 1, 0};
  const HostTensor input = RandomBits(def);
  EXPECT_TRUE(SameBytes(TransposeWithLoops(input, order),
                        RunGuarded(Must(CreateTranspose({{def}}, order)), {input})));
}

TEST(Transpose, IsWorthTilingOnlyWhatItTakes) {
  EXPECT_TRUE(IsWorthTiling(Def(kInt8, {1, 56, 56, 24}), {0, 3, 1, 2}));
  EXPECT_TRUE(IsWorthTiling(Def(kInt8, {2, 2, 2, 1024}), {3, 0, 1, 2}));
  EXPECT_FALSE(IsWorthTiling(Def(kFloat32, {8, 8}), {1, 0}));
  const std::tuple<TensorDef, std::vector<int>, const char*> refused[] = {
      {Def(kFloat32, {99, 99}), {0, 0}, "no order"},
      {Def(kFloat32, {99, 99}), {1, -1}, "no order"},
      {Def(kFloat32, {99, 99}), {1, 0, 2}, "no order"},
      {Def(kFloat32, {}), {}, "keeps the innermost"},
      {Def(kFloat32, {9999, 3}), {1, 0}, "axis of 3 elements"},
      {Def(kInt8, {1000, 7}), {1, 0}, "axis of 7 elements"},
      {Def(kInt4, {128, 128}), {1, 0}, "no whole bytes"},
      {Def(kFloat32, {0, 128}), {1, 0}, "no whole bytes"},
      {Def(kInt8, {65536, 65536}), {1, 0}, "limit"}};
  for (const auto& [def, order, cause] : refused) {
    EXPECT_TRUE(FailsWith(CreateTranspose({{def}}, order), cause));
    EXPECT_FALSE(IsWorthTiling(def, order));
  }
}

}  // namespace
}  // namespace rung::test
