#include <rung/tasks/attributes.h>

#include <rung/tasks/uniform_quantize.h>

#include <absl/strings/numbers.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <cmath>

namespace rung {
namespace {

// In the order of each enumeration.
std::vector<absl::string_view> NamesOf(const RoundMode&) {
  return {"HALF_TO_EVEN", "HALF_UP", "HALF_AWAY_FROM_ZERO"};
}
std::vector<absl::string_view> NamesOf(const ScaleMode&) { return {"RECIPROCAL", "DIVIDE"}; }

template <typename T>
concept Mode = requires(T mode) {
  NamesOf(mode);
};

absl::Status Expect(bool parsed, const std::string& text, absl::string_view expected) {
  return parsed ? absl::OkStatus() : Invalid("'", text, "' is not ", expected);
}

absl::Status Parse(const std::string& text, bool& value) {
  return Expect(absl::SimpleAtob(text, &value), text, "true or false");
}
absl::Status Parse(const std::string& text, int32_t& value) {
  return Expect(absl::SimpleAtoi(text, &value), text, "an integer that fits int32");
}
absl::Status Parse(const std::string& text, float& value) {
  // Digits too large for a float32 would be read as infinity.
  const bool parsed =
      absl::SimpleAtof(text, &value) && (!std::isinf(value) || text.find_first_of("iI") != std::string::npos);
  return Expect(parsed, text, "a float32 such as -0.5 or 1e-3");
}

absl::Status Parse(const std::string& text, DataType& value) {
  RUNG_ASSIGN_OR_RETURN(value, ParseDataType(text));
  return absl::OkStatus();
}

template <Mode T>
absl::Status Parse(const std::string& text, T& value) {
  const std::vector<absl::string_view> names = NamesOf(value);
  const auto found = std::find(names.begin(), names.end(), text);
  value = static_cast<T>(found - names.begin());
  return Expect(found != names.end(), text, "one of " + absl::StrJoin(names, ", "));
}

template <typename T>
absl::Status Parse(const std::string& text, std::optional<T>& value) {
  return Parse(text, value.emplace());
}

// The default, or a placeholder where there is none.
template <typename T>
std::string Show(const T& value, bool has_default) {
  if constexpr (std::same_as<T, bool>) {
    return value ? "true" : "false";
  } else if constexpr (std::same_as<T, DataType>) {
    return has_default ? NameOf(value) : "TYPE";
  } else if constexpr (Mode<T>) {
    return std::string(NamesOf(value)[static_cast<int>(value)]);
  } else if constexpr (std::is_arithmetic_v<T>) {
    return has_default ? absl::StrCat(value) : std::same_as<T, float> ? "FLOAT" : "INT";
  } else {
    return Show(typename T::value_type(), false);
  }
}

}  // namespace

absl::Status ParseAttributes(const Attributes& attributes, const std::vector<AttributeField>& fields) {
  for (const auto& attribute : attributes) {
    const auto field =
        std::find_if(fields.begin(), fields.end(), [&](auto& f) { return f.name == attribute.first; });
    if (field == fields.end()) {
      const auto name = [](std::string* out, const AttributeField& f) { *out += f.name; };
      return Invalid("there is no attribute '", attribute.first, "'; there are ",
                     fields.empty() ? "none" : absl::StrJoin(fields, ", ", name));
    }
    const auto parse = [&](auto* member) { return Parse(attribute.second, *member); };
    RUNG_RETURN_IF_ERROR(WithContext(field->name, std::visit(parse, field->member)));
  }
  for (const AttributeField& field : fields) {
    if (field.required && !attributes.contains(field.name))
      return Invalid("the attribute ", Describe(field), " is required");
  }
  return absl::OkStatus();
}

std::string Describe(const AttributeField& field) {
  const std::string text =
      absl::StrCat(field.name, "=",
                   std::visit([&](auto* member) { return Show(*member, !field.required); }, field.member));
  return field.required ? text : "[" + text + "]";
}

}  // namespace rung
