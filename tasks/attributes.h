#pragma once

#include <rung/base/data_type.h>

#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace rung {

enum class RoundMode;
enum class ScaleMode;

// Attributes by name, as text: "8", "true", "1e-3", "qint8", "HALF_UP".
using Attributes = std::map<std::string, std::string>;

// A member of an attribute struct, with its name.
struct AttributeField {
  const char* name;
  std::variant<bool*, int32_t*, float*, DataType*, RoundMode*, ScaleMode*, std::optional<int32_t>*,
               std::optional<DataType>*>
      member;
  bool required = false;
};

// Sets the members that `attributes` names. Refuses an unknown name, a missing required one and a bad value.
absl::Status ParseAttributes(const Attributes& attributes, const std::vector<AttributeField>& fields);

// For help: "[num_bits=8]" for an attribute with a default, "scale=FLOAT" for a required one.
std::string Describe(const AttributeField& field);

}  // namespace rung
