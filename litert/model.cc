#include <rung/litert/model.h>

#include <absl/strings/escaping.h>

namespace rung::litert {

std::optional<DataType> DataTypeOf(ElementType type) {
  switch (type) {
    case ElementType::kFloat32:
      return DataType::kFloat32;
    case ElementType::kFloat16:
      return DataType::kFloat16;
    case ElementType::kInt32:
      return DataType::kInt32;
    case ElementType::kInt16:
      return DataType::kInt16;
    case ElementType::kInt8:
      return DataType::kInt8;
    case ElementType::kUint8:
      return DataType::kUint8;
    case ElementType::kInt4:
      return DataType::kInt4;
    default:
      return std::nullopt;
  }
}

const char* NameOf(ElementType type) {
  if (const auto data_type = DataTypeOf(type)) return rung::NameOf(*data_type);
  if (type == ElementType::kInt64) return "int64";
  return type == ElementType::kBool ? "bool" : "other";
}

int BitsOf(ElementType type) {
  if (const auto data_type = DataTypeOf(type)) return rung::BitsOf(*data_type);
  if (type == ElementType::kInt64) return 64;
  return type == ElementType::kBool ? 8 : 0;
}

Activation ActivationFromCode(int code) {
  switch (code) {
    case 0:
      return Activation::kNone;
    case 1:
      return Activation::kRelu;
    case 2:
      return Activation::kReluN1To1;
    case 3:
      return Activation::kRelu6;
    default:
      return Activation::kOther;
  }
}

std::string NameOf(const Operator& op) {
  if (op.custom_name.empty()) return NameOf(op.code);
  return absl::StrCat(NameOf(op.code), " (", absl::CEscape(op.custom_name), ")");
}

}  // namespace rung::litert
