#include <rung/litert/session.h>

#include <cmath>
#include <cstring>
#include <deque>
#include <random>
#include <set>

#include "../support/expect.h"

namespace rung::litert {
namespace {

using test::FailsWith;
using test::Must;
using enum ElementType;

Tensor Activations(ElementType type, const std::vector<int64_t>& dims,
                   const Quantization& quantization = {}) {
  return {.type = type, .shape = Must(Shape::Create(dims)), .quantization = quantization};
}

// Makes operators that are mostly near to sound, so that checks deep in a rule are reached.
class OddOperators {
 public:
  Subgraph Next(BuiltinCode code) {
    constants_.clear();
    type_ = Pick({kFloat32, kInt8, kUint8, kInt32});
    dims_ = Dims(Pick({4, 4, 4, 2, 1, 0, 3, 8}));
    Subgraph graph;
    Operator op = {.code = code, .options = RandomOptions()};
    for (int i = Pick({1, 1, 2, 2, 2, 3, 3, 4, 0}); i > 0; --i) {
      op.inputs.push_back(OneIn(30) ? kOmitted : static_cast<int>(graph.tensors.size()));
      graph.tensors.push_back(OneIn(op.inputs.size() == 1 ? 10 : 2) ? Settings() : Data(OneIn(3)));
      if (!graph.tensors.back().constant) graph.inputs.push_back(static_cast<int>(graph.tensors.size()) - 1);
    }
    for (int i = Pick({1, 1, 1, 1, 1, 1, 2, 0}); i > 0; --i) {
      op.outputs.push_back(static_cast<int>(graph.tensors.size()));
      graph.tensors.push_back(Data(false));
    }
    graph.outputs = op.outputs;
    graph.operators = {op};
    return graph;
  }

 private:
  template <typename T>
  T Pick(std::initializer_list<T> choices) {
    return choices.begin()[random_() % choices.size()];
  }
  bool OneIn(unsigned count) { return random_() % count == 0; }
  int32_t Number() {
    return OneIn(8) ? Pick({INT32_MIN, INT32_MAX, 40000, -9}) : Pick({0, 0, 1, 1, 1, 2, 3, -1});
  }
  float Real() {
    return OneIn(6) ? Pick<float>({0, -1, 1e-44f, 1e-37f, 1e-12f, 1e12f, 3e38f, INFINITY, NAN}) : 0.05f;
  }

  std::vector<int64_t> Dims(int rank) {
    std::vector<int64_t> dims(rank);
    for (int64_t& dim : dims) dim = OneIn(30) ? 0 : Pick({1, 1, 2, 4});
    if (rank > 0 && OneIn(12))
      dims[random_() % rank] = Pick<int64_t>({70000, 1 << 24, INT32_MAX, int64_t{1} << 40});
    return dims;
  }

  Tensor Data(bool is_constant) {
    const ElementType type =
        OneIn(12) ? Pick({kFloat32, kFloat16, kInt64, kInt32, kInt16, kInt8, kInt4, kBool, kOther}) : type_;
    Tensor tensor = Activations(type, OneIn(4) ? Dims(Pick({0, 1, 2, 4})) : dims_);
    tensor.quantization.axis = Number();
    for (int i = Pick({1, 1, 1, 1, 1, 1, 0, 2}); i > 0; --i) {
      tensor.quantization.scales.push_back(Real());
      tensor.quantization.zero_points.push_back(Number());
    }
    if (is_constant && tensor.shape.elements() < 1000)
      tensor.constant =
          constants_.emplace_back(tensor.shape.elements() * BitsOf(type) / 8 + (OneIn(30) ? 1 : 0));
    return tensor;
  }

  Tensor Settings() {
    const int64_t count = Pick<int64_t>({1, 2, std::ssize(dims_), std::ssize(dims_), 2 * std::ssize(dims_)});
    Tensor tensor = Activations(kInt32, {count});
    std::vector<std::byte>& bytes = constants_.emplace_back(4 * count);
    for (int64_t i = 0; i < count; ++i) {
      const int32_t number = Number();
      std::memcpy(&bytes[4 * i], &number, 4);
    }
    tensor.constant = bytes;
    return tensor;
  }

  Options RandomOptions() {
    Options o = {.activation = ActivationFromCode(Pick({0, 0, 0, 1, 3, 9})),
                 .padding = Pick({Padding::kSame, Padding::kValid})};
    for (int32_t* number : {&o.stride_h, &o.stride_w, &o.dilation_h, &o.dilation_w, &o.filter_h, &o.filter_w,
                            &o.axis, &o.batch_dims, &o.block_size, &o.begin_mask, &o.end_mask,
                            &o.ellipsis_mask, &o.new_axis_mask, &o.shrink_axis_mask, &o.num_bits}) {
      if (OneIn(3)) *number = Number();
    }
    for (float* real : {&o.beta, &o.alpha, &o.max}) *real = Real();
    for (bool* flag : {&o.adjoint_x, &o.adjoint_y, &o.keep_dims, &o.align_corners, &o.half_pixel_centers,
                       &o.end_is_offset, &o.asymmetric_quantize_inputs})
      *flag = OneIn(3);
    return o;
  }

  // NOLINTNEXTLINE(bugprone-random-generator-seed,cert-msc32-c,cert-msc51-cpp): it is to repeat.
  std::mt19937 random_{1};
  ElementType type_ = kFloat32;
  std::vector<int64_t> dims_;
  std::deque<std::vector<std::byte>> constants_;
};

TEST(Lowering, AgreesWithTheCheckOnOddOperators) {
  OddOperators operators;
  std::set<BuiltinCode> taken;
  for (int i = 0; i < 300000; ++i) {
    const Subgraph graph = operators.Next(static_cast<BuiltinCode>(i % 153));
    const LoweringOptions options = {.allow_inexact = i % 4 != 0};
    const absl::Status verdict = CheckOperator(graph, graph.operators[0], options);
    if (verdict.code() == absl::StatusCode::kUnimplemented) continue;
    const absl::Status lowered = Lower(graph, options).status();
    if (verdict.ok()) taken.insert(graph.operators[0].code);
    // An omitted operand leaves an input that no operator has checked.
    if (std::ranges::count(graph.operators[0].inputs, kOmitted) > 0) continue;
    ASSERT_EQ(lowered.ok(), verdict.ok()) << "case " << i << ": " << lowered << " after " << verdict;
  }
  EXPECT_GT(taken.size(), 40);
}

TEST(BuiltinCode, HasANameWhateverItsValue) {
  const auto name = [](int32_t code) { return NameOf(static_cast<BuiltinCode>(code)); };
  EXPECT_EQ(name(-1), "BUILTIN_-1");
  EXPECT_EQ(name(0), "ADD");
  EXPECT_EQ(NameOf(BuiltinCode::kRelu0To1), "RELU_0_TO_1");
  EXPECT_EQ(name(209), "STABLEHLO_CASE");
  EXPECT_EQ(name(210), "BUILTIN_210");
}

TEST(Lowering, NamesEveryRefusedOperator) {
  const Subgraph graph = {{Activations(kFloat32, {3}), Activations(kFloat32, {3}), Activations(kFloat32, {3}),
                           Activations(kFloat32, {4})},
                          {{.code = BuiltinCode::kTanh, .inputs = {0}, .outputs = {1}},
                           {.code = BuiltinCode::kAbs, .inputs = {1}, .outputs = {2}},
                           {.code = BuiltinCode::kNeg, .inputs = {2}, .outputs = {3}}},
                          {0},
                          {3}};
  EXPECT_EQ(Lower(graph, {.allow_inexact = false}).status().message(),
            "TANH #0: its float kernel is not bit-exact, and inexact kernels are not allowed\n"
            "NEG #2: the output is declared as float32[4], but would be float32[3]");
}

TEST(Lowering, ALookedUpTableIsNoQuantizedActivation) {
  const std::vector<std::byte> table(8);
  const Quantization quantized = {{0.5f}, {0}};
  Subgraph graph = {{Activations(kInt8, {4, 2}, quantized), Activations(kInt32, {1}),
                     Activations(kInt8, {1, 2}, quantized)},
                    {{.code = BuiltinCode::kGather, .inputs = {0, 1}, .outputs = {2}}},
                    {1},
                    {2}};
  EXPECT_FALSE(DefaultOptionsFor(graph).allow_inexact);
  graph.tensors[0].constant = table;
  EXPECT_TRUE(DefaultOptionsFor(graph).allow_inexact);

  const LoweredModel model = Must(Lower(graph, {}));
  EXPECT_EQ(Must(RunReference(model, {test::Ints({3})})).size(), 1);
  EXPECT_TRUE(
      FailsWith(RunReference(model, {test::Ints({4})}), "GATHER #0: index 4 is outside an axis of 4"));
}

}  // namespace
}  // namespace rung::litert
