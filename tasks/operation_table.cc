#include <rung/tasks/operation_table.h>

#include <rung/tasks/dot_hybrid.h>
#include <rung/tasks/fake_quant.h>
#include <rung/tasks/quantize_and_dequantize.h>
#include <rung/tasks/quantize_and_dequantize_v2.h>
#include <rung/tasks/quantized_dot.h>
#include <rung/tasks/uniform_dequantize.h>
#include <rung/tasks/uniform_quantize.h>
#include <rung/tasks/uniform_requantize.h>
#include <rung/tasks/weight_only_dot.h>

#include <absl/strings/str_join.h>

#include <type_traits>

namespace rung {
namespace {

using Fields = std::vector<AttributeField>;

template <typename Attr>
OperationSpec Row(const char* name, absl::StatusOr<PartialShape> (*shape)(const Shapes&, const Attr&),
                  absl::StatusOr<GPUOperation> (*create)(const OperationDef&, const Attr&),
                  absl::StatusOr<HostTensor> (*reference)(const std::vector<HostTensor>&, const Attr&),
                  std::vector<InputSpec> inputs, std::type_identity_t<Fields (*)(Attr&)> fields,
                  std::vector<std::string> examples, decltype(reference) error_bound = nullptr) {
  OperationSpec spec = {name, std::move(inputs), std::move(examples)};
  spec.synopsis =
      absl::StrJoin(spec.inputs, " ", [](std::string* out, const InputSpec& input) { *out += input.name; });
  Attr defaults;
  for (const AttributeField& field : fields(defaults)) absl::StrAppend(&spec.synopsis, " ", Describe(field));
  spec.bind = [=](const Attributes& text) -> absl::StatusOr<BoundOperation> {
    Attr attr;
    RUNG_RETURN_IF_ERROR(ParseAttributes(text, fields(attr)));
    BoundOperation bound = {[=](const Shapes& shapes) { return shape(shapes, attr); },
                            [=](const OperationDef& definition) { return create(definition, attr); },
                            [=](const std::vector<HostTensor>& tensors) { return reference(tensors, attr); }};
    if (error_bound)
      bound.error_bound = [=](const std::vector<HostTensor>& tensors) { return error_bound(tensors, attr); };
    return bound;
  };
  return spec;
}

// clang-format off
#define FUNCTIONS(name) #name, name##Shape, Create##name, name##Reference
#define ATTRIBUTES(...) []([[maybe_unused]] auto& attr) -> Fields { return {__VA_ARGS__}; }
#define OPTIONAL(name) {#name, &attr.name}
#define REQUIRED(name) {#name, &attr.name, true}

std::vector<OperationSpec> MakeTable() {
  using enum Role;
  const std::string int8 = " quantization_min_val=-128 quantization_max_val=127";
  const std::string rhs_int8 = " rhs_quantization_min_val=-128 rhs_quantization_max_val=127";
  const std::string from_int8 = " input_quantization_min_val=-128 input_quantization_max_val=127";
  const std::string to_int8 = " Tout=qint8 output_quantization_min_val=-128 output_quantization_max_val=127";
  return {
      Row(FUNCTIONS(QuantizeAndDequantize), {{"input", kData}},
          ATTRIBUTES(REQUIRED(min), REQUIRED(max), REQUIRED(scale)),
          {"f32:7x1009 min=-3.1 max=5.9 scale=0.0352941", "f16:4099 min=0 max=0.000255 scale=1e-6"}),

      Row(FUNCTIONS(FakeQuantWithMinMaxArgs), {{"inputs", kData}},
          ATTRIBUTES(OPTIONAL(min), OPTIONAL(max), OPTIONAL(num_bits), OPTIONAL(narrow_range)),
          {"f32:7x1009", "f16:4099 min=-1.3 max=7 num_bits=16 narrow_range=true"}),

      Row(FUNCTIONS(FakeQuantWithMinMaxVars), {{"inputs", kData}, {"min", kMinimum}, {"max", kMaximum}},
          ATTRIBUTES(OPTIONAL(num_bits), OPTIONAL(narrow_range)),
          {"f32:7x1009 f32: f32:", "f32:4099 f32: f32: num_bits=16 narrow_range=true"}),

      Row(FUNCTIONS(FakeQuantWithMinMaxVarsPerChannel), {{"inputs", kData}, {"min", kMinimum}, {"max", kMaximum}},
          ATTRIBUTES(OPTIONAL(num_bits), OPTIONAL(narrow_range)),
          {"f32:9x11x96 f32:96 f32:96", "f16:211x37 f16:37 f16:37 num_bits=4"}),

      Row(FUNCTIONS(QuantizeAndDequantizeV2), {{"input", kData}, {"input_min", kMinimum}, {"input_max", kMaximum}},
          ATTRIBUTES(OPTIONAL(signed_input), OPTIONAL(num_bits), OPTIONAL(range_given), OPTIONAL(round_mode),
                     OPTIONAL(narrow_range), OPTIONAL(axis)),
          {"f32:7x10007 f32: f32:", "f32:1201x13 f32: f32: axis=1 round_mode=HALF_UP narrow_range=true",
           "f32:5x7x201 f32:7 f32:7 range_given=true axis=1 signed_input=false num_bits=5"}),

      Row(FUNCTIONS(QuantizeAndDequantizeV3),
          {{"input", kData}, {"input_min", kMinimum}, {"input_max", kMaximum}, {"num_bits", kBitCount}},
          ATTRIBUTES(OPTIONAL(signed_input), OPTIONAL(range_given), OPTIONAL(narrow_range), OPTIONAL(axis)),
          {"f32:7x1009 f32: f32: i32:", "f16:67x3x3 f32: f32: i32: range_given=false axis=0"}),

      Row(FUNCTIONS(UniformQuantize), {{"input", kData}, {"scales", kScale}, {"zero_points", kZeroPoint}},
          ATTRIBUTES(OPTIONAL(Tin), REQUIRED(Tout), OPTIONAL(quantization_axis), REQUIRED(quantization_min_val),
                     REQUIRED(quantization_max_val), OPTIONAL(round_mode), OPTIONAL(scale_mode)),
          {"f32:7x1009 f32: i32: Tout=qint8" + int8,
           "f32:5x7x192 f32:7 i32:7 quantization_axis=1 round_mode=HALF_AWAY_FROM_ZERO scale_mode=DIVIDE Tout=qint16" + int8,
           "f16:401x5x3 f32:5 i32:5 quantization_axis=1 round_mode=HALF_TO_EVEN Tout=qint4 quantization_min_val=-8 quantization_max_val=7"}),

      Row(FUNCTIONS(UniformDequantize), {{"input", kData}, {"scales", kScale}, {"zero_points", kZeroPoint}},
          ATTRIBUTES(OPTIONAL(Tin), OPTIONAL(Tout), OPTIONAL(quantization_axis), REQUIRED(quantization_min_val),
                     REQUIRED(quantization_max_val)),
          {"i8:7x1009 f32: i32:" + int8, "i32:211x37 f32:37 i32:37 quantization_axis=1" + int8,
           "i4:37x211 f16:37 i32:37 quantization_axis=0 Tout=half" + int8}),

      Row(FUNCTIONS(UniformRequantize),
          {{"input", kData}, {"input_scales", kScale}, {"input_zero_points", kZeroPoint}, {"output_scales", kScale},
           {"output_zero_points", kZeroPoint}},
          ATTRIBUTES(OPTIONAL(Tin), REQUIRED(Tout), OPTIONAL(input_quantization_axis),
                     REQUIRED(input_quantization_min_val), REQUIRED(input_quantization_max_val),
                     OPTIONAL(output_quantization_axis), REQUIRED(output_quantization_min_val),
                     REQUIRED(output_quantization_max_val)),
          {"u8:7x1009 f32: i32: f32: i32:" + from_int8 + to_int8,
           "i32:211x37 f32:37 i32:37 f32: i32: input_quantization_axis=1 Tout=qint32"
           " output_quantization_min_val=-2147483648 output_quantization_max_val=2147483647" + from_int8}),

      Row(FUNCTIONS(UniformQuantizedDotHybrid),
          {{"lhs", kData}, {"rhs", kData}, {"rhs_scales", kScale}, {"rhs_zero_points", kZeroPoint}},
          ATTRIBUTES(OPTIONAL(Tlhs), OPTIONAL(Trhs), OPTIONAL(Tout), OPTIONAL(rhs_quantization_axis),
                     REQUIRED(rhs_quantization_min_val), REQUIRED(rhs_quantization_max_val)),
          {"f32:37x70 i8:70x45 f32:45 i32:45 rhs_quantization_axis=1" + rhs_int8,
           "f16:1x1024 i8:1024x96 f32: i32: Tout=half" + rhs_int8}),

      Row(FUNCTIONS(QuantizedDot),
          {{"lhs", kData}, {"rhs", kData}, {"rhs_scales", kScale}, {"rhs_zero_points", kZeroPoint},
           {"bias", kZeroPoint}},
          ATTRIBUTES(OPTIONAL(Tout), OPTIONAL(lhs_scale), OPTIONAL(lhs_zero_point), OPTIONAL(rhs_quantization_axis),
                     OPTIONAL(output_scale), OPTIONAL(output_zero_point), OPTIONAL(output_quantization_min_val),
                     OPTIONAL(output_quantization_max_val)),
          {"u8:19x64 i8:64x48 f32:48 i32:48 i32:48 rhs_quantization_axis=1 lhs_zero_point=131 lhs_scale=0.02"
           " Tout=qint8",
           "i8:3x301 i8:301x7 f32: i32: i32:7 lhs_zero_point=-5"}),

      Row(FUNCTIONS(WeightOnlyDot), {{"lhs", kData}, {"rhs", kData}, {"rhs_scales", kScale}},
          ATTRIBUTES(OPTIONAL(Trhs), OPTIONAL(block_size)),
          {"f32:1x1024 i4:1024x48 f32:32x48 block_size=32", "f16:7x70 i8:70x21 f32:21"}, WeightOnlyDotErrorBound),
  };
}
// clang-format on

}  // namespace

const std::vector<OperationSpec>& Operations() {
  static const std::vector<OperationSpec> table = MakeTable();
  return table;
}

absl::StatusOr<const OperationSpec*> FindOperation(absl::string_view name) {
  for (const OperationSpec& spec : Operations()) {
    if (spec.name == name) return &spec;
  }
  const auto names = [](std::string* out, const OperationSpec& spec) { *out += spec.name; };
  return Invalid("there is no operation '", name, "'; there are ", absl::StrJoin(Operations(), ", ", names));
}

}  // namespace rung
