#include <gmock/gmock.h>
#include <rung/tasks/movement.h>

#include <cfloat>
#include <cmath>

#include "../support/network_test.h"

namespace rung::test {
namespace {

using enum DataType;
using Dims = std::vector<int64_t>;

class Builder : public testing::Test {
 protected:
  const Layer* In(DataType type, const Dims& dims) {
    return Must(b.Input(absl::StrCat("in", b.Network()->size()), type, dims));
  }
  static std::string Def(const LayerOr& layer) {
    return NameOf(Must(layer)->output.type) + (*layer)->output.shape.ToString();
  }
  HostTensor Value(const Source& output, const std::vector<HostTensor>& inputs = {}) {
    return Must(RunReference(Finish(b, {output}), inputs))[0];
  }

  NetworkBuilder b;
};

TEST_F(Builder, BroadcastsAsNumPy) {
  EXPECT_EQ(Def(b.Add(In(kFloat32, {4, 1, 3}), In(kFloat32, {5, 1}))), "float32[4,5,3]");
  EXPECT_EQ(Def(b.Greater(In(kFloat16, {-1, 1}), In(kFloat16, {-1, -1}))), "uint8[?,?]");
  EXPECT_EQ(Def(b.Mul(In(kInt32, {-1, 0}), In(kInt32, {7, 1}))), "int32[7,0]");
  EXPECT_EQ(Def(b.Min(In(kFloat16, {2}), 0.5)), "float16[2]");
}

TEST_F(Builder, NamesTheLayerInItsErrors) {
  const Layer* x = In(kFloat32, {2, 3});
  EXPECT_TRUE(FailsWith(b.Named("sum").Add(x, In(kFloat32, {4})),
                        "layer 'sum' (Add): the shapes [2,3] and [4] do not broadcast"));
  EXPECT_TRUE(FailsWith(b.Named("sum").Add(In(kInt32, {-1, 3}), x),
                        "layer 'sum' (Add): the operands are int32 and float32"));
  EXPECT_TRUE(FailsWith(b.Abs(b.Named("inner").Reshape(x, {4})),
                        "layer 'inner' (Reshape): cannot reshape [2,3] to [4]"));
  EXPECT_TRUE(FailsWith(b.Add(In(kInt32, {1}), 0.5), "0.5 is no int32"));
  EXPECT_TRUE(FailsWith(b.Abs(nullptr), "an operand is null"));
  EXPECT_TRUE(FailsWith(NetworkBuilder().Abs(x), "of another network"));
  EXPECT_TRUE(FailsWith(b.Slice(x, {0, 1}, {2, 2}, {1, 2}), "do not lie within axis 1"));
  EXPECT_TRUE(FailsWith(b.Transpose(x, {0, 0}), "no order of the axes"));
  EXPECT_TRUE(FailsWith(b.Concat({x, In(kFloat32, {3, 3})}, 1), "cannot concatenate"));
  EXPECT_TRUE(FailsWith(b.Reshape(x, In(kInt32, {2})), "depends on data that only the device has"));
  EXPECT_TRUE(
      FailsWith(b.Named("fq").Operation("FakeQuantWithMinMaxArgs", {x}, {{"bits", "3"}}), "layer 'fq'"));
  EXPECT_TRUE(FailsWith(b.Operation("UniformDequantize", {In(kFloat32, {-1}), 1, 0},
                                    {{"quantization_min_val", "0"}, {"quantization_max_val", "1"}}),
                        "input is float32"));
  EXPECT_TRUE(FailsWith(b.Input("in0", kInt8, {}), "another input has that name"));
  EXPECT_TRUE(FailsWith(b.BroadcastTo(1.0, {1 << 20, 1 << 20}), "limit"));
}

TEST_F(Builder, WorksOverAnExistingNetwork) {
  const Layer* x = In(kFloat32, {2});
  const NetworkBuilder other(b.Network());
  const Layer* y = Must(other.Named("twice").Add(x, x));
  EXPECT_EQ(other.Network(), b.Network());
  EXPECT_EQ(&b.Network()->layer(1), y);
  EXPECT_EQ(y->name + " " + y->kind, "twice Add");
  EXPECT_THAT(y->inputs, testing::ElementsAre(&x->output, &x->output));
}

TEST_F(Builder, ReshapeCopiesAndInfers) {
  EXPECT_EQ(Def(b.Reshape(In(kInt8, {2, 3, 4}), {0, -1})), "int8[2,12]");
  EXPECT_EQ(Def(b.Reshape(In(kInt8, {-1, 3, 4}), {0, -1})), "int8[?,12]");
  EXPECT_EQ(Def(b.Reshape(In(kInt8, {-1, 3, 4}), {-1, 6})), "int8[?,6]");
  EXPECT_EQ(Def(b.Reshape(In(kInt8, {0, 3, 4}), {0, -1})), "int8[0,12]");
  EXPECT_TRUE(FailsWith(b.Reshape(In(kInt8, {-1, 3, 4}), {0, 5}), "numbers of elements differ"));
  EXPECT_TRUE(FailsWith(b.Reshape(In(kInt8, {4}), {-1, -1}), "only one dimension"));
  EXPECT_TRUE(FailsWith(b.Reshape(In(kInt8, {4}), {4, 0}), "no dimension to copy"));
}

TEST_F(Builder, MakesConstants) {
  EXPECT_EQ(Def(b.Constant(2.5f, 3)), "float32[1,1,1]");
  EXPECT_TRUE(SameBits(Ints({7, 7, 7}), Value(b.Constant(7, Dims{3}))));
  EXPECT_TRUE(SameBits(Floats({1, 2}), Value(b.Constant(std::vector{1.0f, 2.0f}))));
  EXPECT_TRUE(SameBits(Ints({4, 5}), Value(b.ConstantShape({4, 5}))));
  HostTensor weights = Floats({3});
  const LayerOr owned = b.Add(b.Constant(weights), weights);
  weights.SetFloat(0, 100);
  EXPECT_TRUE(SameBits(Floats({6}), Value(owned)));
}

TEST_F(Builder, EvaluatesShapeTensorsWhenSized) {
  const Layer* x = In(kFloat32, {-1, 3, -1});
  const std::vector inputs = {Noise(kFloat32, {4, 3, 5})};
  EXPECT_TRUE(SameBits(Ints({3, 0, 4}), Value(b.GetPartialShapeOf(x, {0, 2}, true), inputs)));
  const LayerOr dims = b.Concat({b.ConstantShape({-1}), b.Slice(b.Shape(x), {0}, {1}, {1})});
  EXPECT_EQ(Value(b.Reshape(x, dims), inputs).shape().ToString(), "[15,4]");
  const LayerOr size = b.AbsCeilDivInt(b.Shape(x), b.ConstantShape({2, 1, -2}));
  const HostTensor picked = Value(b.Slice(x, b.GetPartialShapeOf(x, {2}, true), size, {2, 1, -2}), inputs);
  EXPECT_EQ(picked.shape().ToString(), "[2,3,3]");
  EXPECT_EQ(picked.GetFloat(10), inputs[0].GetFloat(2 * 15 + 2));
}

TEST_F(Builder, FillsPadsGathersAndShuffles) {
  const LayerOr grid = b.Fill({2, 3}, 1, Ints({10, 1}));
  const auto flat = [&](const LayerOr& x) { return Value(b.Reshape(x, {-1})); };
  EXPECT_TRUE(SameBits(Ints({1, 2, 3, 11, 12, 13}), flat(grid)));
  EXPECT_TRUE(SameBits(Floats({0.5, 0.5}), flat(b.Fill({2, 1}, 0.5))));
  EXPECT_TRUE(SameBits(Ints({9, 9, 9, 9, 1, 2, 3, 9, 11, 12, 13, 9}), flat(b.Pad(grid, {1, 0}, {0, 1}, 9))));
  EXPECT_TRUE(SameBits(Ints({3, 1, 13, 11}), flat(b.Gather(grid, b.Reshape(Ints({7, -1}), {2, 1}), 1))));
  EXPECT_TRUE(SameBits(Ints({1, 12, 11, 3, 2, 13}), flat(ShuffleBuilder(b, grid)
                                                             .SetFirstTranspose({1, 0})
                                                             .SetReshape({2, -1})
                                                             .SetSecondTranspose({1, 0})
                                                             .Output())));
  EXPECT_TRUE(SameBits(Ints({8, -27}), Value(b.CumulativeProd({Ints({2, -3}), Ints({2, 3}), Ints({2, 3})}))));
}

TEST_F(Builder, QuantizesWithTiesToEven) {
  const HostTensor x = Floats({0.25, 0.75, -1.25, 100, -100, NAN});
  EXPECT_TRUE(SameBits(Ints({0, 2, -2, 127, -128, 0}, kInt8), Value(b.Quantize(x, 2))));
  EXPECT_TRUE(
      SameBits(Floats({0, 1, -1, 63.5, -64, 0}), Value(b.UniformQuantizeDequantizeExplicit(x, 2, 0.5))));
  // The scale is not rounded to float16.
  EXPECT_TRUE(
      SameBits(Floats({100}, kFloat16), Value(b.AddUniformScale(Floats({0x1p-10f}, kFloat16), 102400))));
}

TEST_F(Builder, AbsTakesFloatsAndChecksWhatItBuildsOn) {
  EXPECT_TRUE(SameBits(Floats({2, 0}), Value(b.Abs(Floats({-2, -0.0f})))));
  EXPECT_TRUE(SameBits(Floats({2}, kFloat16), Value(b.Abs(Floats({-2}, kFloat16)))));
  EXPECT_TRUE(FailsWith(b.Abs(b.Sign(nullptr)), "(Sign): an operand is null"));
}

TEST_F(Builder, NullOperandsAreErrors) {
  EXPECT_TRUE(FailsWith(b.Dequantize(nullptr, 1), "null"));
  EXPECT_TRUE(FailsWith(
      ShuffleBuilder(b, nullptr).SetFirstTranspose({0}).SetReshape({1}).SetSecondTranspose({0}).Output(),
      "null"));
}

TEST_F(Builder, QuantizeChecksItsScaleAndTakesAnyRank) {
  for (const float scale : {0.0f, -1.0f, 1e-40f, INFINITY, NAN})
    EXPECT_TRUE(FailsWith(b.Quantize(In(kFloat32, {2}), scale), "scale"));
  EXPECT_EQ(Def(b.Quantize(In(kFloat32, {}), FLT_MAX)), "int8[]");
  EXPECT_EQ(Must(b.Named("q").Quantize(In(kFloat32, {1}), 1))->name, "q");
  EXPECT_EQ(Must(b.Named("dq").Dequantize(In(kInt8, {}), 1))->name, "dq");
}

TEST_F(Builder, NamesDependOnThisNetworkAlone) {
  for (int round = 0; round < 2; ++round) {
    b = NetworkBuilder();
    const Layer* x = In(kFloat32, {2});
    EXPECT_EQ(Must(b.UniformQuantizeDequantizeExplicit(x, 1, 1))->name, "Dequantize_2");
    EXPECT_EQ(Must(b.UniqueParentOf(Must(b.Named("pair").UniformQuantizeDequantizeExplicit(x, 1, 1))))->name,
              "pair");
  }
}

TEST_F(Builder, RefusesEmptyProductsAndBadAxes) {
  EXPECT_TRUE(FailsWith(b.CumulativeProd({}), "no factors"));
  for (const int64_t axis : {-1, 2})
    EXPECT_TRUE(FailsWith(b.GetPartialShapeOf(In(kInt8, {2, 3}), {axis}), "is not one of [2,3]"));
}

TEST_F(Builder, ScalarsTakeTheirOperandsType) {
  EXPECT_TRUE(SameBits(Ints({INT32_MAX}), Value(b.Add(Ints({0}), int64_t{INT32_MAX}))));
  EXPECT_TRUE(SameBits(Floats({1.5}, kFloat16), Value(b.Add(Floats({1}, kFloat16), 0.5))));
  EXPECT_TRUE(FailsWith(b.Add(Ints({0}), int64_t{1} << 40), "is no int32"));
}

TEST_F(Builder, ChecksAWideLayerOfUnknownSizeInLinearTime) {
  int shape_checks = 0;
  BoundOperation counted = Concat(1);
  counted.shape = [&shape_checks, shape = counted.shape](const Shapes& inputs) {
    ++shape_checks;
    return shape(inputs);
  };
  EXPECT_EQ(Def(b.Apply("Concat", counted, std::vector<Source>(100, In(kInt8, {-1, 3})))), "int8[?,300]");
  EXPECT_LE(shape_checks, 2);
}

TEST_F(Builder, FindsProducersByIdentity) {
  const Layer* x = In(kFloat32, {2});
  const Layer* first = Must(b.Named("same").Abs(x));
  const Layer* second = Must(b.Named("same").Abs(x));
  EXPECT_EQ(Must(b.FindProducerOf(&second->output)), second);
  EXPECT_TRUE(FailsWith(b.FindProducerOf(nullptr), "null"));
  EXPECT_TRUE(FailsWith(b.FindProducerOf(&x->output), "has no producer"));
  const Layer* both = Must(b.Add(first, second));
  EXPECT_EQ(Must(b.UniqueParentOf(both, 1)), second);
  EXPECT_EQ(Must(b.UniqueParentOf(Must(b.Add(first, first)))), first);
  EXPECT_TRUE(FailsWith(b.UniqueParentOf(both), "fed by 2 layers"));
  EXPECT_TRUE(FailsWith(b.UniqueParentOf(both, 2), "has no input 2"));
}

}  // namespace
}  // namespace rung::test
