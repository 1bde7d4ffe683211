#include <rung/tasks/samples.h>

#include <rung/codegen/float_primitives.h>

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include <cfloat>
#include <cmath>
#include <numeric>
#include <random>

namespace rung {
namespace {

// The standard fixes mt19937's output, but not that of its distributions.
float Between(std::mt19937& random, float low, float high) {
  return low + (high - low) * (static_cast<float>(random() >> 8) * 0x1p-24f);
}

float RandomFloat(std::mt19937& random, Role role) {
  if (role == Role::kMinimum) return Between(random, -6, -1);
  if (role == Role::kMaximum) return Between(random, 1, 6);
  if (role == Role::kScale) return Between(random, 0.02f, 0.1f);
  return Between(random, -8, 8);
}

int32_t RandomInt(std::mt19937& random, Role role, DataType type) {
  if (role == Role::kBitCount) return 8;
  const auto bits = static_cast<int32_t>(random());
  if (role == Role::kZeroPoint) return bits >> 29;
  // Of all sizes, as accumulators are. A narrower type keeps the low bits.
  return type == DataType::kInt32 ? bits >> (random() % 32) : bits;
}

float Read(const HostTensor& tensor, int64_t i) {
  return IsFloat(tensor.type()) ? tensor.GetFloat(i) : static_cast<float>(tensor.GetInt(i));
}

}  // namespace

absl::StatusOr<TensorDef> ParseTensorDef(absl::string_view text) {
  const size_t colon = text.find(':');
  if (colon == absl::string_view::npos)
    return Invalid("'", text, "' is not a type and shape such as f32:8x96");
  RUNG_ASSIGN_OR_RETURN(const DataType type, ParseDataType(text.substr(0, colon)));
  std::vector<int64_t> dims;
  if (colon + 1 < text.size()) {
    for (const absl::string_view dim : absl::StrSplit(text.substr(colon + 1), 'x')) {
      if (!absl::SimpleAtoi(dim, &dims.emplace_back()))
        return Invalid("'", dim, "' in '", text, "' is not a dimension");
    }
  }
  RUNG_ASSIGN_OR_RETURN(const Shape shape, Shape::Create(dims));
  return TensorDef{type, shape};
}

absl::StatusOr<HostTensor> RandomInput(const TensorDef& def, Role role, uint32_t seed) {
  RUNG_ASSIGN_OR_RETURN(HostTensor tensor, HostTensor::Zeros(def));
  std::mt19937 random(seed);
  const int64_t count = tensor.size();
  if (IsFloat(def.type)) {
    for (int64_t i = 0; i < count; ++i) tensor.SetFloat(i, RandomFloat(random, role));
  } else {
    for (int64_t i = 0; i < count; ++i) tensor.SetInt(i, RandomInt(random, role, def.type));
  }
  return tensor;
}

absl::StatusOr<Sample> RandomSample(const OperationSpec& spec, const std::string& example, uint32_t seed) {
  std::vector<TensorDef> defs;
  Attributes attributes;
  for (const absl::string_view word : absl::StrSplit(example, ' ', absl::SkipEmpty())) {
    if (word.find('=') != absl::string_view::npos) {
      attributes.insert(absl::StrSplit(word, '='));
    } else {
      RUNG_ASSIGN_OR_RETURN(defs.emplace_back(), ParseTensorDef(word));
    }
  }
  RUNG_RETURN_IF_ERROR(CheckInputCount(defs.size(), spec.inputs.size()));
  Sample sample;
  RUNG_ASSIGN_OR_RETURN(sample.operation, spec.bind(attributes));
  for (size_t i = 0; i < defs.size(); ++i) {
    RUNG_ASSIGN_OR_RETURN(HostTensor input, RandomInput(defs[i], spec.inputs[i].role, seed * 16 + i));
    sample.inputs.push_back(std::move(input));
  }
  return sample;
}

absl::Status MoveOntoTies(Sample& sample, uint32_t seed) {
  HostTensor& data = sample.inputs[0];
  RUNG_ASSIGN_OR_RETURN(const HostTensor start, sample.operation.reference(sample.inputs));
  if (!IsFloat(data.type()) || start.shape() != data.shape()) return absl::OkStatus();
  // Bisects, for all elements at once, between each one and half of it. Those of the greatest size stay, so
  // that a range taken from the data does too.
  const int64_t count = data.size();
  std::vector<float> same_level(count);
  std::vector<float> other_level(count);
  for (int64_t i = 0; i < count; ++i) {
    same_level[i] = data.GetFloat(i);
    other_level[i] = std::fabs(same_level[i]) > 7 ? same_level[i] : same_level[i] / 2;
  }
  for (int step = 0; step < 26; ++step) {
    for (int64_t i = 0; i < count; ++i) data.SetFloat(i, std::midpoint(same_level[i], other_level[i]));
    RUNG_ASSIGN_OR_RETURN(const HostTensor levels, sample.operation.reference(sample.inputs));
    for (int64_t i = 0; i < count; ++i)
      (Read(levels, i) == Read(start, i) ? same_level : other_level)[i] = data.GetFloat(i);
  }
  std::mt19937 random(seed);
  for (int64_t i = 0; i < count; ++i) data.SetFloat(i, random() % 2 == 0 ? same_level[i] : other_level[i]);
  return absl::OkStatus();
}

void ScatterExtremes(Sample& sample, uint32_t seed) {
  HostTensor& data = sample.inputs[0];
  const DataType type = data.type();
  constexpr float kFloats[] = {kNan,     kInfinity, FLT_MAX,     0x1p31f,      8388609.0f, 65504.0f,
                               0x1p-24f, FLT_MIN,   FLT_MIN / 2, FLT_TRUE_MIN, 0.0f};
  std::mt19937 random(seed);
  for (int64_t i = 0, count = data.size(); i < count; ++i) {
    const uint32_t draw = random();
    if (draw % 8 != 0) continue;
    const bool negative = (draw >> 3) % 2 == 0;
    if (IsFloat(type)) {
      data.SetFloat(i, std::copysign(kFloats[(draw >> 4) % std::size(kFloats)], negative ? -1.0f : 1.0f));
    } else {
      const auto inward = static_cast<int32_t>((draw >> 4) % (type == DataType::kInt32 ? 130 : 2));
      data.SetInt(i, negative ? LowestOf(type) + inward : HighestOf(type) - inward);
    }
  }
}

}  // namespace rung
