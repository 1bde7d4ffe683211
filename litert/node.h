#pragma once

#include <rung/graph/network_builder.h>
#include <rung/litert/lowering.h>

#include <initializer_list>
#include <map>
#include <span>
#include <vector>

// What the lower_*.cc files work with.

namespace rung::litert {

// real = scale * (stored - zero_point). The scale is positive and normal; the zero point fits the type.
struct Affine {
  float scale = 1;
  int32_t zero_point = 0;

  bool operator==(const Affine&) const = default;
};

template <typename T>
struct Bounds {
  T low;
  T high;
};

// A network in the making.
struct LoweringState {
  const Subgraph& graph;
  LoweringOptions options;
  // Whether the network will be thrown away, as only the verdict on one operator is wanted.
  bool is_trial = false;
  NetworkBuilder builder = NetworkBuilder();
  // By index into the subgraph's tensors.
  std::map<int, const rung::Tensor*> values;
  // See Node::OfferPadded.
  std::map<int, const rung::Tensor*> padded;
  std::vector<std::pair<IndexCheck, const rung::Tensor*>> index_checks;
};

// One operator being lowered. Its operand counts are those of its rule, its required inputs are present, and
// each of its tensors has a DefOf, with as many bytes if it is a constant. Nothing else has been checked.
class Node {
 public:
  Node(LoweringState& state, const Operator& op, std::string name);

  BuiltinCode code() const { return op_.code; }
  const Options& options() const { return op_.options; }
  // Names its layers after the operator.
  const NetworkBuilder& builder() const { return builder_; }
  // In a trial, a rule may return once it knows that it would succeed, to save work on large constants.
  bool is_trial() const { return state_.is_trial; }

  int input_count() const { return static_cast<int>(op_.inputs.size()); }
  int output_count() const { return static_cast<int>(op_.outputs.size()); }
  bool has_input(int i) const { return i < input_count() && op_.inputs[i] != kOmitted; }
  const Tensor& input(int i) const { return state_.graph.tensors[op_.inputs[i]]; }
  const Tensor& output(int i = 0) const { return state_.graph.tensors[op_.outputs[i]]; }
  // As in a network.
  DataType output_type() const { return DefOf(output())->type; }

  // An input as an operand of a layer. A constant joins the network when it is first read.
  Source Read(int i) const;
  // A copy of an input that must be a constant.
  absl::StatusOr<HostTensor> Constant(int i) const;
  // Likewise for a few int32 or int64 settings, such as axes.
  absl::StatusOr<std::vector<int64_t>> Integers(int i) const;

  // Checks that `result` has the output's type and shape.
  absl::Status SetResult(const Source& result, int i = 0) const;

  bool allows_inexact() const { return state_.options.allow_inexact; }
  // A convolution's result with its last axis padded to whole words, which spares the next one a copy. Null
  // if that input has none.
  void OfferPadded(const rung::Tensor* result) const { state_.padded[op_.outputs[0]] = result; }
  const rung::Tensor* PaddedInput(int i) const { return state_.padded[op_.inputs[i]]; }

  // Refuses, unless inexact kernels are allowed.
  absl::Status RequireInexact() const;
  // Has input `i` checked against these limits: now if it is a constant, and otherwise on each run.
  absl::Status CheckIndices(int i, std::vector<int64_t> limits) const;

 private:
  LoweringState& state_;
  const Operator& op_;
  std::string name_;
  NetworkBuilder builder_;
};

// The network's tensor for one of the subgraph's.
absl::StatusOr<const rung::Tensor*> ValueOf(LoweringState& state, int tensor);

inline bool IsByte(ElementType type) { return type == ElementType::kInt8 || type == ElementType::kUint8; }
inline std::vector<int64_t> DimsOf(const Shape& shape) { return {shape.dims().begin(), shape.dims().end()}; }

// `role` names the tensor in the error, such as "the input".
absl::Status CheckType(const char* role, const Tensor& tensor, std::initializer_list<ElementType> types);
absl::Status CheckRank(const char* role, const Tensor& tensor, int least, int most);
// From an axis that may count from the last.
absl::StatusOr<int> ResolveAxis(int64_t axis, int rank);

// Of an int8 or uint8 tensor that is quantized as a whole.
absl::StatusOr<Affine> AffineOf(const Tensor& tensor);

// What a fused activation clamps to: real values, or the stored values of a quantized output.
absl::StatusOr<Bounds<float>> FloatBounds(Activation activation);
absl::StatusOr<Bounds<int32_t>> StoredBounds(Activation activation, const Tensor& output);

// The cells of padding before a window's first position, and the number of positions, along one axis.
struct WindowPlacement {
  int64_t before = 0;
  int64_t count = 0;
};
absl::StatusOr<WindowPlacement> PlaceWindow(Padding padding, int64_t size, int64_t filter, int64_t stride,
                                            int64_t dilation = 1);

struct Rule {
  static constexpr int kAny = -1;

  BuiltinCode code;
  absl::Status (*lower)(const Node&);
  // With kAny, one or more inputs are all required.
  int required_inputs = 1;
  int optional_inputs = 0;
  int outputs = 1;
};

// One for each lower_*.cc.
std::span<const Rule> BatchMatmulRules();
std::span<const Rule> BinaryRules();
std::span<const Rule> ConvolutionRules();
std::span<const Rule> GatherRules();
std::span<const Rule> ImageRules();
std::span<const Rule> MovementRules();
std::span<const Rule> ReductionRules();
std::span<const Rule> UnaryRules();

}  // namespace rung::litert
