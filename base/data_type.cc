#include <rung/base/data_type.h>

#include <absl/strings/str_join.h>

#include <array>

namespace rung {
namespace {

struct Description {
  const char* name;
  const char* tensorflow_name;
  const char* short_name;
  int bits;
};

// In the order of DataType.
constexpr std::array<Description, 7> kTypes = {{
    {"float32", "float", "f32", 32},
    {"float16", "half", "f16", 16},
    {"int32", "qint32", "i32", 32},
    {"int16", "qint16", "i16", 16},
    {"int8", "qint8", "i8", 8},
    {"uint8", "quint8", "u8", 8},
    {"int4", "qint4", "i4", 4},
}};

}  // namespace

int BitsOf(DataType type) { return kTypes[static_cast<int>(type)].bits; }

bool IsFloat(DataType type) { return type == DataType::kFloat32 || type == DataType::kFloat16; }

int32_t LowestOf(DataType type) { return type == DataType::kUint8 ? 0 : -HighestOf(type) - 1; }

int32_t HighestOf(DataType type) { return type == DataType::kUint8 ? 255 : INT32_MAX >> (32 - BitsOf(type)); }

const char* NameOf(DataType type) { return kTypes[static_cast<int>(type)].name; }

absl::StatusOr<DataType> ParseDataType(absl::string_view name) {
  for (size_t i = 0; i < kTypes.size(); ++i) {
    if (name == kTypes[i].name || name == kTypes[i].tensorflow_name || name == kTypes[i].short_name) {
      return static_cast<DataType>(i);
    }
  }
  const auto names = [](std::string* out, const Description& type) {
    absl::StrAppend(out, type.name, " (", type.short_name, ", ", type.tensorflow_name, ")");
  };
  return Invalid("unknown type '", name, "'; the types are ", absl::StrJoin(kTypes, ", ", names));
}

}  // namespace rung
