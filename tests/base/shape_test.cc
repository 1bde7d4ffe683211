#include <rung/base/partial_shape.h>

#include "../support/expect.h"

namespace rung::test {
namespace {

TEST(Shape, CountsInSixtyFourBits) {
  EXPECT_EQ(Shape().elements(), 1);
  EXPECT_EQ(Must(Shape::Create({1 << 20, 1 << 20, 3})).elements(), int64_t{3} << 40);
  EXPECT_EQ(Must(Shape::Create({5, 0, 7})).elements(), 0);
  EXPECT_EQ(Must(Shape::Create({1, 2, 1, 2, 1, 2, 1, 2})).ToString(), "[1,2,1,2,1,2,1,2]");
}

TEST(Shape, RefusesWhatItCannotHold) {
  EXPECT_TRUE(FailsWith(Shape::Create(std::vector<int64_t>(9, 1)), "rank 9"));
  EXPECT_TRUE(FailsWith(Shape::Create({2, -1}), "negative"));
  EXPECT_TRUE(FailsWith(Shape::Create({int64_t{1} << 32, int64_t{1} << 32}), "2^56"));
  EXPECT_TRUE(FailsWith(Shape::Create({0, INT64_MAX, INT64_MAX}), "2^56"));
}

TEST(Shape, SplitsAtAnAxis) {
  const Shape shape = Must(Shape::Create({2, 3, 5, 7}));
  const auto split = [&](int axis) {
    const auto [outer, channels, inner] = shape.SplitAt(axis);
    return std::vector{outer, channels, inner};
  };
  EXPECT_EQ(split(-1), (std::vector<int64_t>{1, 1, 210}));
  EXPECT_EQ(split(0), (std::vector<int64_t>{1, 2, 105}));
  EXPECT_EQ(split(2), (std::vector<int64_t>{6, 5, 7}));
}

TEST(PartialShape, MergesWhatIsKnown) {
  EXPECT_EQ(PartialShape({2, -1}).Merge(PartialShape({-1, 3}))->ToString(), "[2,3]");
  EXPECT_EQ(PartialShape().Merge(PartialShape({-1, 3}))->ToString(), "[?,3]");
  EXPECT_EQ(PartialShape().Merge(PartialShape())->ToString(), "?");
  EXPECT_FALSE(PartialShape({2, 3}).Merge(PartialShape({2, 4})));
  EXPECT_FALSE(PartialShape({-1}).Merge(Shape()));
}

TEST(DataType, KnowsItsNamesAndRanges) {
  EXPECT_EQ(Must(ParseDataType("qint8")), DataType::kInt8);
  EXPECT_EQ(Must(ParseDataType("half")), DataType::kFloat16);
  EXPECT_TRUE(FailsWith(ParseDataType("f64"), "'f64'"));
  EXPECT_EQ(LowestOf(DataType::kInt4), -8);
  EXPECT_EQ(LowestOf(DataType::kInt32), INT32_MIN);
  EXPECT_EQ(HighestOf(DataType::kUint8), 255);
}

TEST(HostTensor, PacksInt4LowHalfFirst) {
  const HostTensor tensor = Ints({1, -2, -8}, DataType::kInt4);
  ASSERT_EQ(tensor.bytes().size(), 2);
  EXPECT_EQ(tensor.bytes()[0], std::byte{0xe1});
  EXPECT_EQ(tensor.bytes()[1], std::byte{0x08});
  EXPECT_EQ(tensor.GetInt(1), -2);
}

TEST(HostTensor, RefusesValuesThatDoNotFit) {
  EXPECT_TRUE(FailsWith(HostTensor::FromInts({2}, {7, 8}, DataType::kInt4), "element 1 is 8"));
  EXPECT_TRUE(FailsWith(HostTensor::FromFloats({3}, {1, 2}), "2 values"));
  EXPECT_TRUE(FailsWith(HostTensor::FromFloats({1}, {1}, DataType::kInt8), "does not hold floats"));
}

}  // namespace
}  // namespace rung::test
