#include <cstdlib>
#include <numeric>
#include <random>

#include "../support/network_test.h"

namespace rung::test {
namespace {

using enum DataType;
using Dims = std::vector<int64_t>;

// Each new layer reads mostly the latest tensors, so that there is much to fuse.
class RandomNetwork {
 public:
  // Its first tensor has at least `least` elements.
  RandomNetwork(uint32_t seed, int64_t least) : random_(seed) {
    Dims dims(1 + Below(4));
    for (int64_t& dim : dims) dim = Pick<int64_t>({1, 2, 3, 4, 5, 8});
    dims.back() = Pick<int64_t>({1, 3, 7, 8, 16, 24, 37, 64, 301});
    dims[Below(dims.size())] *= CeilDiv(least, Must(Shape::Create(dims)).elements());
    tensors_.push_back(
        NewInput(Pick({kFloat32, kFloat32, kFloat16, kInt32, kInt8, kUint8, kInt16, kInt4}), dims));
    for (const size_t wanted = 4 + Below(8); tensors_.size() < wanted;) {
      const LayerOr layer = AddLayer(Recent());
      if (layer.ok() && Must(Shape::Create((*layer)->output.shape.dims())).elements() < 20000 + 4 * least)
        tensors_.push_back(&(*layer)->output);
    }
    network = Finish(b_, {tensors_.back(), tensors_[Below(tensors_.size())], Recent()});
  }

  Network network;
  std::vector<HostTensor> inputs;

 private:
  int64_t Below(size_t count) { return static_cast<int64_t>(random_() % count); }
  template <typename T>
  T Pick(std::initializer_list<T> choices) {
    return choices.begin()[Below(choices.size())];
  }
  const Tensor* Recent() {
    return tensors_[tensors_.size() - 1 - (Below(3) > 0 ? 0 : Below(tensors_.size()))];
  }

  HostTensor Data(DataType type, const Dims& dims) {
    Sample sample = {.inputs = {Noise(type, dims, random_())}};
    if (sample.inputs[0].size() > 8 && Below(2) == 0) ScatterExtremes(sample, random_());
    return sample.inputs[0];
  }

  const Tensor* NewInput(DataType type, const Dims& dims) {
    inputs.push_back(Data(type, dims));
    return &Must(b_.Input(absl::StrCat(inputs.size()), type, dims))->output;
  }

  Source Other(DataType type, const Dims& dims) {
    return Below(2) == 0 ? Source(NewInput(type, dims)) : Data(type, dims);
  }

  LayerOr AddBinary(const Tensor* x) {
    Dims dims = x->shape.dims();
    if (Below(2) == 0) dims.erase(dims.begin(), dims.begin() + Below(dims.size() + 1));
    for (int64_t& dim : dims) dim = Below(5) == 0 ? 1 : dim;
    const Source other = Below(3) == 0 ? Source(Recent()) : Other(x->type, dims);
    using B = NetworkBuilder;
    const auto call = Pick({&B::Add, &B::Sub, &B::Mul, &B::Div, &B::Min, &B::Max, &B::Greater, &B::Equal,
                            &B::FloorDiv, &B::AbsCeilDivInt});
    return Below(2) == 0 ? (b_.*call)(x, other) : (b_.*call)(other, x);
  }

  LayerOr AddMovement(const Tensor* x) {
    Dims dims = x->shape.dims();
    if (dims.empty()) return b_.BroadcastTo(x, {2, 19});
    const int axis = static_cast<int>(Below(dims.size()));
    Dims first(dims.size());
    Dims second(dims.size());
    switch (Below(6)) {
      case 0:
        std::iota(first.begin(), first.end(), 0);
        std::swap(first[axis], first[Below(dims.size())]);
        return b_.Transpose(x, first);
      case 1:
        return b_.Reshape(x, {-1, dims[axis]});
      case 2:
        dims[axis] = Pick<int64_t>({0, 1, 4, 16, 35});
        return b_.Concat({x, Other(x->type, dims), x}, axis);
      case 3:
        first[axis] = Below(3);
        second[Below(dims.size())] = Below(5);
        return b_.Pad(x, first, second, 3);
      case 4:
        return b_.Gather(x, b_.Cast(Other(kInt4, {1 + Below(6), 1 + Below(2)}), kInt32), axis);
      default:
        for (size_t i = 0; i < dims.size(); ++i) {
          second[i] = Pick<int64_t>({1, 1, 1, 2, 3, -1, -2});
          const int64_t skipped = Below(std::min<int64_t>(dims[i], 3));
          first[i] = second[i] > 0 ? skipped : dims[i] - 1 - skipped;
          dims[i] = CeilDiv(dims[i] - skipped, std::abs(second[i]));
        }
        return b_.Slice(x, first, dims, second);
    }
  }

  LayerOr AddOperation(const Tensor* x) {
    const Dims& dims = x->shape.dims();
    const int64_t axis = dims.empty() ? -1 : Below(dims.size());
    const Dims channels = axis < 0 ? Dims() : Dims{dims[axis]};
    const auto parameter = [&](DataType type, Role role, const Dims& shape) {
      return Must(RandomInput(Def(type, shape), role, random_()));
    };
    if (dims.size() == 2 && BitsOf(x->type) == 8) {
      const Dims columns = {Pick<int64_t>({3, 8, 20, 32})};
      return b_.Operation(
          "QuantizedDot",
          {x, Noise(kInt8, {dims[1], columns[0]}), 0.01, 3, parameter(kInt32, Role::kZeroPoint, columns)},
          {{"Tout", Pick({"qint8", "float", "qint32"})}});
    }
    const Attributes attributes = {{"quantization_axis", absl::StrCat(axis)},
                                   {"quantization_min_val", "-128"},
                                   {"quantization_max_val", "127"},
                                   {"Tout", IsFloat(x->type) ? "qint8" : Pick({"float", "half"})}};
    if (IsFloat(x->type) && Below(2) == 0) return b_.Operation("FakeQuantWithMinMaxVars", {x, -1.5, 2.25});
    return b_.Operation(
        IsFloat(x->type) ? "UniformQuantize" : "UniformDequantize",
        {x, parameter(kFloat32, Role::kScale, channels), parameter(kInt32, Role::kZeroPoint, channels)},
        attributes);
  }

  LayerOr AddLayer(const Tensor* x) {
    const int64_t choice = Below(12);
    if (choice < 4) return AddBinary(x);
    if (choice < 7) return AddMovement(x);
    if (choice < 9) return AddOperation(x);
    if (choice == 9)
      return (b_.*Pick({&NetworkBuilder::Abs, &NetworkBuilder::Neg, &NetworkBuilder::Sign,
                        &NetworkBuilder::Sqrt}))(x);
    if (choice == 10)
      return Below(2) == 0 ? b_.Quantize(x, 17.5f)
                           : b_.Cast(x, Pick({kFloat32, kFloat16, kInt32, kInt8, kUint8}));
    const Source value = Other(x->type, {});
    return b_.Add(x, b_.Fill(b_.Shape(x), value, Other(x->type, {x->shape.rank()})));
  }

  std::mt19937 random_;
  NetworkBuilder b_;
  std::vector<const Tensor*> tensors_;
};

RUNG_DEVICE_SUITE(RandomGraphs);

// RUNG_TEST_GRAPHS asks for more of them.
void ExpectAgreement(Runtime& runtime, int usual_count, int64_t least_elements) {
  const char* asked = std::getenv("RUNG_TEST_GRAPHS");
  const int count = asked != nullptr ? std::atoi(asked) : usual_count;
  for (int seed = 0; seed < count; ++seed) {
    SCOPED_TRACE(seed);
    const RandomNetwork random(seed, least_elements);
    EXPECT_TRUE(RunsAsReference(runtime, random.network, random.inputs));
    EXPECT_TRUE(RunsAsReference(runtime, random.network, random.inputs, {.fuse = false}));
  }
}

TEST_P(RandomGraphs, FusedUnfusedAndReferenceAgree) { ExpectAgreement(runtime(), 12, 1); }

// A CPU gives these wider vectors, and other schedules.
TEST_P(RandomGraphs, LargeOnesAgreeToo) { ExpectAgreement(runtime(), 4, 100000); }

}  // namespace
}  // namespace rung::test
