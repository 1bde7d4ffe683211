#include <rung/c/layers.h>

#include <algorithm>

namespace rung::c {
namespace {

// A call of the builder, with every attribute that one can have.
struct Call {
  const NetworkBuilder& builder;
  const std::vector<const Tensor*>& in;
  int32_t axis = 0;
  float scale = 0;
  DataType type = DataType::kFloat32;

  std::vector<Source> All() const { return {in.begin(), in.end()}; }

  // For a list that the builder takes as plain numbers.
  absl::StatusOr<std::vector<int64_t>> ListAt(size_t input) const {
    const std::optional<HostTensor>& value = in[input]->value;
    if (!value || value->type() != DataType::kInt32 || value->shape().rank() != 1)
      return Invalid("input ", input, " must be a constant vector of int32");
    std::vector<int64_t> list(value->size());
    for (int64_t i = 0; i < value->size(); ++i) list[i] = value->GetInt(i);
    return list;
  }
};

LayerOr Transpose(const Call& call) {
  RUNG_ASSIGN_OR_RETURN(const std::vector<int64_t> order, call.ListAt(1));
  return call.builder.Transpose(call.in[0], order);
}

LayerOr Pad(const Call& call) {
  RUNG_ASSIGN_OR_RETURN(const std::vector<int64_t> before, call.ListAt(1));
  RUNG_ASSIGN_OR_RETURN(const std::vector<int64_t> after, call.ListAt(2));
  return call.builder.Pad(call.in[0], before, after, call.in[3]);
}

LayerOr Fill(const Call& call) {
  if (call.in.size() == 2) return call.builder.Fill(call.in[0], call.in[1]);
  RUNG_RETURN_IF_ERROR(CheckInputCount(call.in.size(), 3));
  return call.builder.Fill(call.in[0], call.in[1], Source(call.in[2]));
}

struct Kind {
  const char* name;
  // Or kAny.
  int input_count;
  LayerOr (*add)(const Call&);
  std::vector<AttributeField> (*fields)(Call&) = nullptr;
};
constexpr int kAny = -1;

// clang-format off
#define CALL(name, count, ...) #name, count, [](const Call& c) { return c.builder.name(__VA_ARGS__); }
#define UNARY(name) {CALL(name, 1, c.in[0])}
#define BINARY(name) {CALL(name, 2, c.in[0], c.in[1])}
#define ATTRIBUTES(...) [](Call& c) -> std::vector<AttributeField> { return {__VA_ARGS__}; }
#define OPTIONAL(name) {#name, &c.name}
#define REQUIRED(name) {#name, &c.name, true}

constexpr Kind kKinds[] = {
    UNARY(Abs), UNARY(Neg), UNARY(Sign), UNARY(Sqrt), UNARY(Identity), UNARY(Shape),
    BINARY(Add), BINARY(Sub), BINARY(Mul), BINARY(Div), BINARY(Min), BINARY(Max), BINARY(Greater), BINARY(Equal),
    BINARY(FloorDiv), BINARY(AbsCeilDivInt), BINARY(Reshape), BINARY(BroadcastTo),
    {CALL(CumulativeProd, kAny, c.All())},
    {CALL(Slice, 4, c.in[0], c.in[1], c.in[2], c.in[3])},
    {CALL(Concat, kAny, c.All(), c.axis), ATTRIBUTES(OPTIONAL(axis))},
    {CALL(Gather, 2, c.in[0], c.in[1], c.axis), ATTRIBUTES(OPTIONAL(axis))},
    {CALL(Cast, 1, c.in[0], c.type), ATTRIBUTES(REQUIRED(type))},
    {CALL(AddUniformScale, 1, c.in[0], c.scale), ATTRIBUTES(REQUIRED(scale))},
    {CALL(Quantize, 1, c.in[0], c.scale), ATTRIBUTES(REQUIRED(scale))},
    {CALL(Dequantize, 1, c.in[0], c.scale, c.type), ATTRIBUTES(REQUIRED(scale), OPTIONAL(type))},
    {"Transpose", 2, Transpose},
    {"Pad", 4, Pad},
    {"Fill", kAny, Fill},
};
// clang-format on

}  // namespace

LayerOr AddLayer(const NetworkBuilder& builder, const std::string& kind,
                 const std::vector<const Tensor*>& inputs, const Attributes& attributes) {
  Call call = {builder, inputs};
  const Kind* found = std::ranges::find_if(kKinds, [&](const Kind& row) { return row.name == kind; });
  if (found == std::end(kKinds)) return builder.Operation(kind, call.All(), attributes);
  if (found->input_count != kAny)
    RUNG_RETURN_IF_ERROR(WithContext(kind, CheckInputCount(inputs.size(), found->input_count)));
  if (found->fields != nullptr) {
    RUNG_RETURN_IF_ERROR(WithContext(kind, ParseAttributes(attributes, found->fields(call))));
  } else if (!attributes.empty()) {
    return Invalid(kind, " has no attributes; got '", attributes.begin()->first, "'");
  }
  return found->add(call);
}

}  // namespace rung::c
