#pragma once

#include <rung/base/status.h>

#include <cstdint>

namespace rung {

// How a tensor's elements are stored. kInt4 packs two to a byte, the earlier one in the low half.
enum class DataType { kFloat32, kFloat16, kInt32, kInt16, kInt8, kUint8, kInt4 };

int BitsOf(DataType type);
bool IsFloat(DataType type);

// The least and greatest value of an integer type.
int32_t LowestOf(DataType type);
int32_t HighestOf(DataType type);

// NumPy's name, such as "float32".
const char* NameOf(DataType type);

// Takes NumPy's names ("int8"), TensorFlow's ("qint8", "float", "half") and short ones ("i8", "f32").
absl::StatusOr<DataType> ParseDataType(absl::string_view name);

}  // namespace rung
