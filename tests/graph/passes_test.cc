#include <gmock/gmock.h>
#include <rung/graph/memory_plan.h>
#include <rung/graph/passes.h>
#include <rung/graph/schedule.h>

#include <random>

#include "../support/network_test.h"

namespace rung::test {
namespace {

using enum DataType;
using testing::ElementsAre;

class Passes : public testing::Test {
 protected:
  const Layer* In(DataType type, const std::vector<int64_t>& dims) {
    shapes.push_back(Must(Shape::Create(dims)));
    return Must(b.Input(absl::StrCat("in", shapes.size()), type, dims));
  }
  Graph Sized(const std::vector<Source>& outputs) { return Must(SizeNetwork(Finish(b, outputs), shapes)); }

  static std::string Kinds(const Graph& graph) {
    std::string kinds;
    for (const Node& node : graph.nodes)
      absl::StrAppend(&kinds, kinds.empty() ? "" : " ", node.constant ? "Constant" : node.kind);
    return kinds;
  }

  std::vector<std::string> Steps(const std::vector<Source>& outputs, int bindings = 16) {
    Graph graph = Sized(outputs);
    Must(Simplify(graph));
    DeviceInfo device;
    device.target.limits.bindings = bindings;
    std::vector<std::string> steps;
    for (const Step& step : Must(MakeSchedule(graph, device, true)).steps)
      steps.push_back(Join(graph, step, &Node::kind));
    return steps;
  }

  NetworkBuilder b;
  std::vector<Shape> shapes;
};

TEST_F(Passes, FoldsConstantsAndShapesButDoesNotSpreadThem) {
  const Layer* x = In(kFloat32, {100});
  const LayerOr count = b.Cast(b.Shape(x), kFloat32);
  Graph graph = Sized({b.Add(b.BroadcastTo(b.Sqrt(count), {100}), x)});
  Must(FoldConstants(graph));
  EXPECT_EQ(Kinds(graph), "Input Constant Constant Constant Constant BroadcastTo Add");
  EXPECT_TRUE(SameBits(Floats({10}), *graph.nodes[3].constant));
}

TEST_F(Passes, RemovesDeadLayersButNoInput) {
  const Layer* x = In(kFloat32, {2});
  Must(b.Sqrt(b.Neg(In(kFloat32, {2}))));
  Graph graph = Sized({b.Abs(x)});
  RemoveDeadLayers(graph);
  EXPECT_EQ(Kinds(graph), "Input Input Abs");
  EXPECT_THAT(graph.outputs, ElementsAre(2));
}

TEST_F(Passes, SplitsWideConcats) {
  Graph graph = Sized({b.Concat(std::vector<Source>(17, In(kInt8, {3})))});
  Must(SplitWideConcats(graph));
  EXPECT_EQ(Kinds(graph), "Input Concat Concat Concat");
  EXPECT_THAT(graph.nodes[3].inputs, ElementsAre(1, 2, 0));
  EXPECT_EQ(graph.nodes[1].def.ToString(), "int8[24]");
}

TEST_F(Passes, LowersTheFourMarkersOverTheirOwnLevels) {
  const Layer* x = In(kFloat32, {4});
  const auto lowered = [&](const LayerOr& marker) {
    Graph graph = Sized({marker});
    Must(LowerMarkers(graph));
    RemoveDeadLayers(graph);
    EXPECT_EQ(Kinds(graph), "Input Quantize Dequantize");
    Values values = {Floats({-300, 0.5, 2.5, 300}), {}};
    values[1] = Must(graph.Evaluate(graph.nodes[1], values));
    return Must(graph.Evaluate(graph.nodes[2], values));
  };
  EXPECT_TRUE(SameBits(Floats({0, 0, 2, 255}),
                       lowered(b.Operation("FakeQuantWithMinMaxArgs", {x}, {{"min", "0"}, {"max", "255"}}))));
  EXPECT_TRUE(SameBits(Floats({-5, 0, 2, 10}),
                       lowered(b.Operation("FakeQuantWithMinMaxVars", {x, -5, 10}, {{"num_bits", "4"}}))));
  EXPECT_TRUE(SameBits(Floats({-128, 0, 2, 127}),
                       lowered(b.Operation("QuantizeAndDequantizeV2", {x, -128, 127},
                                           {{"range_given", "true"}, {"round_mode", "HALF_UP"}}))));
  EXPECT_TRUE(SameBits(Floats({-7, 0, 2, 7}), lowered(b.Operation("QuantizeAndDequantizeV3", {x, -7, 7, 4},
                                                                  {{"narrow_range", "true"}}))));
  Graph from_data = Sized({b.Operation("QuantizeAndDequantizeV2", {x, 0, 0})});
  Must(LowerMarkers(from_data));
  EXPECT_EQ(from_data.nodes.back().kind, "QuantizeAndDequantizeV2");
}

TEST_F(Passes, LowersARangeTooNarrowForAStepToZero) {
  const Layer* x = In(kFloat32, {3});
  for (const auto& [min, max] : {std::pair(0.0, 0.0), {-1e-40, 1e-40}, {-1e-37, 1e-37}, {0.0, 1e-37}}) {
    for (const LayerOr& marker : {b.Operation("FakeQuantWithMinMaxVars", {x, min, max}),
                                  b.Operation("QuantizeAndDequantizeV3", {x, min, max, 8})}) {
      Graph graph = Sized({marker});
      Must(LowerMarkers(graph));
      RemoveDeadLayers(graph);
      Values values = {Floats({-5, 0, 5}), {}};
      values[1] = Must(graph.Evaluate(graph.nodes[1], values));
      EXPECT_TRUE(SameBits(Floats({0, 0, 0}), Must(graph.Evaluate(graph.nodes[2], values))))
          << Must(marker)->kind << " from " << min << " to " << max;
    }
  }
}

TEST_F(Passes, FusesChainsBroadcastsAndSeveralOutputs) {
  const Layer* x = In(kFloat32, {8, 32});
  const LayerOr sum = b.Add(x, In(kFloat32, {32}));
  const LayerOr size = b.Abs(sum);
  EXPECT_THAT(Steps({sum, size, b.Neg(sum)}), ElementsAre("Add + Abs + Neg"));
  const LayerOr root = b.Sqrt(x);
  EXPECT_THAT(Steps({root, b.Sign(x)}), ElementsAre("Sqrt + Sign"));
}

TEST_F(Passes, FusesIndexingButRepeatsNoArithmetic) {
  const Layer* x = In(kFloat32, {8, 32});
  EXPECT_THAT(Steps({b.Reshape(x, {-1})}), ElementsAre());
  EXPECT_THAT(Steps({b.Abs(b.Transpose(b.Slice(b.Neg(x), {1, 1}, {3, 5}, {2, 3}), {1, 0}))}),
              ElementsAre("Neg + Slice + Transpose + Abs"));
  EXPECT_THAT(Steps({b.Slice(b.Neg(x), {0, 0}, {8, 16}, {1, 2})}), ElementsAre("Neg", "Slice"));
  EXPECT_THAT(Steps({b.Add(x, b.Sqrt(In(kFloat32, {32})))}), ElementsAre("Sqrt", "Add"));
  EXPECT_THAT(Steps({b.Abs(b.Transpose(In(kFloat32, {512, 512}), {1, 0}))}), ElementsAre("Transpose", "Abs"));
}

TEST_F(Passes, FusesIntoProductsWithinTheBindings) {
  const LayerOr product = b.Operation(
      "WeightOnlyDot", {In(kFloat32, {4, 32}), Noise(kInt8, {32, 8}), Floats(std::vector(8, 1.0f))});
  const LayerOr scaled = b.Mul(product, 2);
  const LayerOr result = b.Abs(b.Add(scaled, In(kFloat32, {4, 8})));
  EXPECT_THAT(Steps({result}), ElementsAre("WeightOnlyDot + Mul + Add + Abs"));
  EXPECT_THAT(Steps({result}, 4), ElementsAre("WeightOnlyDot + Mul", "Add + Abs"));
  EXPECT_THAT(Steps({result, product}), ElementsAre("WeightOnlyDot", "Mul + Add + Abs"));
}

void ExpectSoundAndTight(const std::vector<Lifetime>& tensors) {
  const MemoryPlan plan = PlanMemory(tensors, 1, int64_t{1} << 40);
  EXPECT_LE(plan.bytes, 1.1 * PeakBytes(tensors));
  for (size_t i = 0; i < tensors.size(); ++i) {
    ASSERT_LE(plan.offsets[i] + tensors[i].bytes, plan.bytes);
    for (size_t j = i + 1; j < tensors.size() && tensors[j].first <= tensors[i].last; ++j)
      ASSERT_TRUE(plan.offsets[i] + tensors[i].bytes <= plan.offsets[j] ||
                  plan.offsets[j] + tensors[j].bytes <= plan.offsets[i]);
  }
}

TEST(MemoryPlan, IsWithinATenthOfThePeakOnChainsAndResidualGraphs) {
  for (uint32_t seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const auto size = [&]() -> int64_t {
      return seed % 3 == 0 ? 1000 << random() % 4 : 1000 + random() % (seed % 3 == 1 ? 1000 : 10000);
    };
    const int steps = 3 + static_cast<int>(random() % (seed < 280 ? 60 : 2000));
    std::vector<Lifetime> chain(steps);
    std::vector<Lifetime> residual;
    for (int step = 0; step < steps; ++step) chain[step] = {size(), step, step + 1};
    for (int64_t trunk = size(); std::ssize(residual) < steps; trunk = random() % 3 == 0 ? size() : trunk) {
      const int first = static_cast<int>(residual.size());
      const int inner = 1 + static_cast<int>(random() % 3);
      residual.push_back({trunk, first, first + inner + 1});
      for (int i = 1; i <= inner; ++i) residual.push_back({size(), first + i, first + i + 1});
    }
    ExpectSoundAndTight(chain);
    ExpectSoundAndTight(residual);
  }
}

TEST(MemoryPlan, AlignsAndKeepsTensorsWithinChunks) {
  const MemoryPlan plan = PlanMemory({{600, 0, 1}, {500, 0, 1}, {1, 1, 1}}, 256, 1024);
  EXPECT_THAT(plan.offsets, ElementsAre(0, 1024, 768));
}

}  // namespace
}  // namespace rung::test
