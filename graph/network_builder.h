#pragma once

#include <rung/graph/network.h>

#include <initializer_list>

namespace rung {

using LayerOr = absl::StatusOr<const Layer*>;

// NOLINTBEGIN(google-explicit-constructor): calls nest, and take weights and numbers as they are.

// An operand: a tensor, a layer's output, host weights, or a number, which takes the type of the other
// operands. The result of another call may be passed unchecked; its error becomes this call's.
class Source {
 public:
  Source(const Tensor* tensor);
  Source(std::nullptr_t) : Source(static_cast<const Tensor*>(nullptr)) {}
  Source(const Layer* layer) : Source(layer == nullptr ? nullptr : &layer->output) {}
  Source(const LayerOr& layer);
  Source(const HostTensor& weights);
  Source(const absl::StatusOr<HostTensor>& weights);
  Source(double number);
  Source(int32_t number) : Source(static_cast<double>(number)) {}
  Source(int64_t number) : Source(static_cast<double>(number)) {}

 protected:
  explicit Source(std::vector<int64_t> numbers);

 private:
  friend class NetworkBuilder;
  struct Held;

  std::shared_ptr<const Held> held_;
};

// A number for each axis: a list, or a shape tensor, which is an int32 vector that depends on constants and
// shapes alone.
class PerAxis : public Source {
 public:
  PerAxis(std::initializer_list<int64_t> numbers) : Source(std::vector(numbers)) {}
  PerAxis(std::vector<int64_t> numbers) : Source(std::move(numbers)) {}
  PerAxis(const Tensor* tensor) : Source(tensor) {}
  PerAxis(const Layer* layer) : Source(layer) {}
  PerAxis(const LayerOr& layer) : Source(layer) {}
};

// NOLINTEND(google-explicit-constructor)

// Adds layers to a network. Each call checks types and shapes at once, and names the layer in its error.
// Copies of a builder add to the same network. See docs/networks.md for the arithmetic.
class NetworkBuilder {
 public:
  // Over `network`, or without one over a new network.
  explicit NetworkBuilder(std::shared_ptr<rung::Network> network = nullptr);

  const std::shared_ptr<rung::Network>& Network() const { return network_; }

  // A builder that gives its layers this name: builder.Named("residual").Add(x, y). Other layers are named
  // by kind and position.
  NetworkBuilder Named(std::string name) const;

  // A negative dimension is unknown until the executable is sized. Inputs have distinct names, as have
  // outputs.
  LayerOr Input(const std::string& name, DataType type, const std::vector<int64_t>& dims) const;
  absl::Status Output(const std::string& name, const Source& tensor) const;

  // The network keeps a copy of the weights.
  LayerOr Constant(const HostTensor& weights) const;
  // One element, with `rank` dimensions of 1. T is float or int32_t.
  template <typename T>
  LayerOr Constant(T scalar, int rank) const {
    if (rank < 0 || rank > rung::Shape::kMaxRank) return Refuse("Constant", Invalid("the rank is ", rank));
    return Constant(scalar, std::vector<int64_t>(rank, 1));
  }
  LayerOr Constant(float value, const std::vector<int64_t>& dims) const;
  LayerOr Constant(int32_t value, const std::vector<int64_t>& dims) const;
  LayerOr Constant(const std::vector<float>& values) const;
  LayerOr Constant(const std::vector<int32_t>& values) const;

  // Shape tensors.
  LayerOr ConstantShape(const std::vector<int64_t>& dims) const;
  LayerOr Shape(const Source& x) const;
  // The dimensions at `axes`, each less one if asked, and 0 for every other axis.
  LayerOr GetPartialShapeOf(const Source& x, const std::vector<int64_t>& axes, bool less_one = false) const;

  // With NumPy's broadcasting. Greater and Equal give uint8: 1 or 0.
  LayerOr Add(const Source& a, const Source& b) const;
  LayerOr Sub(const Source& a, const Source& b) const;
  LayerOr Mul(const Source& a, const Source& b) const;
  LayerOr Div(const Source& a, const Source& b) const;
  LayerOr Min(const Source& a, const Source& b) const;
  LayerOr Max(const Source& a, const Source& b) const;
  LayerOr Greater(const Source& a, const Source& b) const;
  LayerOr Equal(const Source& a, const Source& b) const;
  LayerOr FloorDiv(const Source& a, const Source& b) const;
  // ceil(|a| / |b|), of int32.
  LayerOr AbsCeilDivInt(const Source& a, const Source& b) const;
  // The elementwise product of one or more factors.
  LayerOr CumulativeProd(const std::vector<Source>& factors) const;

  LayerOr Abs(const Source& x) const;
  LayerOr Neg(const Source& x) const;
  LayerOr Sign(const Source& x) const;
  LayerOr Sqrt(const Source& x) const;
  LayerOr Cast(const Source& x, DataType type) const;

  LayerOr Identity(const Source& x) const;
  // A 0 copies the dimension at its place, and one -1 takes what is left.
  LayerOr Reshape(const Source& x, const PerAxis& dims) const;
  // Axis i of the result is axis order[i] of x.
  LayerOr Transpose(const Source& x, const std::vector<int64_t>& order) const;
  // Along each axis, elements begin, begin + stride, ..., `size` in all.
  LayerOr Slice(const Source& x, const PerAxis& begin, const PerAxis& size, const PerAxis& stride) const;
  LayerOr BroadcastTo(const Source& x, const PerAxis& dims) const;
  // A negative axis counts from the last.
  LayerOr Concat(const std::vector<Source>& parts, int axis = 0) const;
  // Puts before[i] and after[i] copies of the scalar `value` at the ends of each axis.
  LayerOr Pad(const Source& x, const std::vector<int64_t>& before, const std::vector<int64_t>& after,
              const Source& value) const;
  // The last axis of `indices` holds coordinates for that many axes of x, from `axis` on. They are clamped.
  LayerOr Gather(const Source& x, const Source& indices, int axis = 0) const;
  // At coordinates c: value + c[0] * steps[0] + c[1] * steps[1] + ... A number as `value` makes float32,
  // unless `steps` has another type.
  LayerOr Fill(const PerAxis& dims, const Source& value, const std::optional<Source>& steps = {}) const;

  // x * scale, in float32.
  LayerOr AddUniformScale(const Source& x, float scale) const;
  // To int8: x * scale, rounded with ties to even and clamped to [-128, 127].
  LayerOr Quantize(const Source& x, float scale) const;
  // From integers: x * scale.
  LayerOr Dequantize(const Source& x, float scale, DataType type = DataType::kFloat32) const;
  // Quantize, then Dequantize to the type of x.
  LayerOr UniformQuantizeDequantizeExplicit(const Source& x, float quantize_scale,
                                            float dequantize_scale) const;

  // An operation of the table, with its inputs and attributes as on the command line.
  LayerOr Operation(const std::string& name, const std::vector<Source>& inputs,
                    const Attributes& attributes = {}) const;
  // Any other operation of tasks/. `kind` is what the layer reports.
  LayerOr Apply(const std::string& kind, const BoundOperation& operation,
                const std::vector<Source>& inputs) const;

  // The tensor that an operand stands for, which for weights or a number is a new constant.
  absl::StatusOr<const Tensor*> TensorOf(const Source& source,
                                         DataType number_type = DataType::kFloat32) const;

  // The layer that computes this very tensor. An input of the network has none.
  LayerOr FindProducerOf(const Tensor* tensor) const;
  // The producer of the layer's input at that position; or without one, the one layer that feeds it.
  LayerOr UniqueParentOf(const Layer* layer, std::optional<int> input = {}) const;

 private:
  std::string NextName(const std::string& kind) const;
  absl::Status Refuse(const std::string& kind, const absl::Status& cause) const;
  absl::StatusOr<const Tensor*> Resolve(const std::string& kind, const Source& source,
                                        DataType number_type = DataType::kFloat32) const;
  const Layer* Append(Layer layer) const;
  LayerOr AddConstant(const absl::StatusOr<HostTensor>& value) const;
  // The last `layer.settings` operands are shape tensors, the last of which is as long as the result's rank.
  LayerOr Connect(Layer layer, const std::vector<Source>& operands) const;

  std::shared_ptr<rung::Network> network_;
  std::optional<std::string> name_;
};

// A transposition, a reshape and another transposition, each optional. Errors wait for Output.
class ShuffleBuilder {
 public:
  ShuffleBuilder(NetworkBuilder builder, Source input)
      : builder_(std::move(builder)), input_(std::move(input)) {}

  ShuffleBuilder& SetFirstTranspose(std::vector<int64_t> order);
  ShuffleBuilder& SetReshape(PerAxis dims);
  ShuffleBuilder& SetSecondTranspose(std::vector<int64_t> order);
  LayerOr Output() const;

 private:
  NetworkBuilder builder_;
  Source input_;
  std::optional<std::vector<int64_t>> first_;
  std::optional<PerAxis> dims_;
  std::optional<std::vector<int64_t>> second_;
};

}  // namespace rung
