#include "layer_text.h"

#include <rung/tasks/samples.h>

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include <cstring>

namespace rung::sweep {
namespace {

// Drawing every element of a large tensor would take longer than timing it, so a random stretch repeats.
absl::StatusOr<HostTensor> RepeatingNoise(const TensorDef& def, Role role, uint32_t seed) {
  constexpr int64_t kStretch = 100'002;
  if (def.shape.elements() <= kStretch) return RandomInput(def, role, seed);
  RUNG_ASSIGN_OR_RETURN(const Shape shape, Shape::Create({kStretch}));
  RUNG_ASSIGN_OR_RETURN(const HostTensor stretch, RandomInput({def.type, shape}, role, seed));
  RUNG_ASSIGN_OR_RETURN(HostTensor tensor, HostTensor::Zeros(def));
  for (std::span<std::byte> rest = tensor.bytes(); !rest.empty();) {
    const size_t size = std::min(rest.size(), stretch.bytes().size());
    std::memcpy(rest.data(), stretch.bytes().data(), size);
    rest = rest.subspan(size);
  }
  return tensor;
}

absl::StatusOr<HostTensor> ParseList(absl::string_view text) {
  std::vector<int32_t> numbers;
  for (const absl::string_view word : absl::StrSplit(text, absl::ByAnyChar("[,]"), absl::SkipEmpty())) {
    if (!absl::SimpleAtoi(word, &numbers.emplace_back())) return Invalid("'", text, "' is not a list");
  }
  return HostTensor::FromInts({std::ssize(numbers)}, numbers);
}

absl::StatusOr<HostTensor> ParseTensor(absl::string_view text, Role role, uint32_t seed) {
  if (text.front() == '[') return ParseList(text);
  const std::pair<absl::string_view, absl::string_view> parts = absl::StrSplit(text, '<');
  RUNG_ASSIGN_OR_RETURN(const TensorDef def, ParseTensorDef(parts.first));
  if (parts.second.empty()) return RepeatingNoise(def, role, seed);
  int64_t limit = 0;
  if (IsFloat(def.type) || !absl::SimpleAtoi(parts.second, &limit) || limit < 1)
    return Invalid("'", text, "' is not integers below a positive limit");
  RUNG_ASSIGN_OR_RETURN(HostTensor indices, HostTensor::Zeros(def));
  for (int64_t i = 0; i < indices.size(); ++i)
    indices.SetInt(i, static_cast<int32_t>(i * 2654435761 % limit));
  return indices;
}

absl::StatusOr<LayerCall> ParseLayer(const std::string& text) {
  const std::vector<absl::string_view> words = absl::StrSplit(text, ' ', absl::SkipEmpty());
  if (words.empty()) return Invalid("a layer has no kind");
  LayerCall layer = {std::string(words[0])};
  const OperationSpec* spec = FindOperation(layer.kind).value_or(nullptr);
  for (absl::string_view word : std::span(words).subspan(1)) {
    if (word.find('=') != absl::string_view::npos) {
      layer.attributes.insert(absl::StrSplit(word, '='));
      continue;
    }
    const size_t position = layer.operands.size();
    LayerCall::Operand& operand = layer.operands.emplace_back();
    if (word == "$") continue;
    const bool is_parameter = spec != nullptr && position > 0 && position < spec->inputs.size();
    operand.is_constant = absl::ConsumePrefix(&word, "const:") || word.front() == '[' || is_parameter;
    if (word.empty()) return Invalid("a constant of '", text, "' has no type and shape");
    RUNG_ASSIGN_OR_RETURN(
        operand.value, ParseTensor(word, is_parameter ? spec->inputs[position].role : Role::kData, position));
  }
  return layer;
}

}  // namespace

absl::StatusOr<std::vector<LayerCall>> ParseLayers(const std::vector<std::string>& texts) {
  if (texts.empty()) return Invalid("there is no layer");
  std::vector<LayerCall> layers;
  for (const std::string& text : texts) {
    RUNG_ASSIGN_OR_RETURN(layers.emplace_back(), ParseLayer(text));
  }
  for (const LayerCall::Operand& operand : layers[0].operands) {
    if (!operand.value) return Invalid("the first layer has none before it");
  }
  return layers;
}

std::vector<HostTensor> InputsOf(const std::vector<LayerCall>& layers) {
  std::vector<HostTensor> inputs;
  for (const LayerCall& layer : layers) {
    for (const LayerCall::Operand& operand : layer.operands) {
      if (operand.value && !operand.is_constant) inputs.push_back(*operand.value);
    }
  }
  return inputs;
}

}  // namespace rung::sweep
