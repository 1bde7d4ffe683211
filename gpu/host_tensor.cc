#include <rung/gpu/host_tensor.h>

#include <fp16.h>

#include <algorithm>
#include <bit>
#include <cstdlib>

namespace rung {
namespace {

static_assert(std::endian::native == std::endian::little,
              "Kernels and files lay narrow elements out low end first.");

absl::StatusOr<HostTensor> ZerosFor(const std::vector<int64_t>& dims, DataType type, int64_t count,
                                    bool of_floats) {
  if (IsFloat(type) != of_floats)
    return Invalid(NameOf(type), " does not hold ", of_floats ? "floats" : "integers");
  RUNG_ASSIGN_OR_RETURN(const Shape shape, Shape::Create(dims));
  if (shape.elements() != count) return Invalid(count, " values do not fill shape ", shape.ToString());
  return HostTensor::Zeros({type, shape});
}

absl::Status SetChecked(HostTensor& tensor, int64_t index, int32_t value) {
  if (value < LowestOf(tensor.type()) || value > HighestOf(tensor.type())) {
    return Invalid("element ", index, " is ", value, ", which ", NameOf(tensor.type()), " cannot hold");
  }
  tensor.SetInt(index, value);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<HostTensor> HostTensor::Zeros(const TensorDef& def) {
  const int64_t bytes = std::max<int64_t>(def.bytes(), 1);
  void* data = std::in_range<size_t>(bytes) ? std::calloc(bytes, 1) : nullptr;
  if (data == nullptr)
    return OverLimit("the host has no memory for the ", bytes, " bytes of ", def.ToString());
  return HostTensor(def, {static_cast<std::byte*>(data), std::free});
}

absl::StatusOr<HostTensor> HostTensor::FromBytes(const TensorDef& def, std::span<const std::byte> bytes) {
  if (std::ssize(bytes) != def.bytes())
    return Invalid(def.ToString(), " has ", def.bytes(), " bytes, not ", bytes.size());
  RUNG_ASSIGN_OR_RETURN(HostTensor tensor, Zeros(def));
  std::copy(bytes.begin(), bytes.end(), tensor.data_.get());
  return tensor;
}

absl::StatusOr<HostTensor> HostTensor::FromFloats(const std::vector<int64_t>& dims,
                                                  const std::vector<float>& values, DataType type) {
  RUNG_ASSIGN_OR_RETURN(HostTensor tensor, ZerosFor(dims, type, std::ssize(values), true));
  for (int64_t i = 0; i < std::ssize(values); ++i) tensor.SetFloat(i, values[i]);
  return tensor;
}

absl::StatusOr<HostTensor> HostTensor::FromInts(const std::vector<int64_t>& dims,
                                                const std::vector<int32_t>& values, DataType type) {
  RUNG_ASSIGN_OR_RETURN(HostTensor tensor, ZerosFor(dims, type, std::ssize(values), false));
  for (int64_t i = 0; i < std::ssize(values); ++i) RUNG_RETURN_IF_ERROR(SetChecked(tensor, i, values[i]));
  return tensor;
}

absl::StatusOr<HostTensor> HostTensor::WithIntegerType(DataType type) const {
  if (IsFloat(def_.type) || IsFloat(type))
    return Invalid(NameOf(def_.type), " cannot be stored as ", NameOf(type));
  RUNG_ASSIGN_OR_RETURN(HostTensor tensor, Zeros({type, shape()}));
  for (int64_t i = 0, count = size(); i < count; ++i) RUNG_RETURN_IF_ERROR(SetChecked(tensor, i, GetInt(i)));
  return tensor;
}

float HostTensor::GetFloat(int64_t index) const {
  return type() == DataType::kFloat32 ? At<float>(index) : fp16_ieee_to_fp32_value(At<uint16_t>(index));
}

void HostTensor::SetFloat(int64_t index, float value) {
  if (type() == DataType::kFloat32) {
    At<float>(index) = value;
  } else {
    At<uint16_t>(index) = fp16_ieee_from_fp32_value(value);
  }
}

uint32_t HostTensor::GetBits(int64_t index) const {
  if (!IsFloat(type())) return GetInt(index);
  return type() == DataType::kFloat16 ? At<uint16_t>(index) : std::bit_cast<uint32_t>(At<float>(index));
}

void HostTensor::SetBits(int64_t index, uint32_t bits) {
  if (type() == DataType::kFloat32) {
    At<float>(index) = std::bit_cast<float>(bits);
  } else if (type() == DataType::kFloat16) {
    At<uint16_t>(index) = bits;
  } else {
    SetInt(index, static_cast<int32_t>(bits));
  }
}

int32_t HostTensor::GetInt(int64_t index) const {
  switch (type()) {
    case DataType::kInt4:
      return static_cast<int8_t>(At<uint8_t>(index / 2) << (index % 2 == 0 ? 4 : 0)) >> 4;
    case DataType::kInt8:
      return At<int8_t>(index);
    case DataType::kUint8:
      return At<uint8_t>(index);
    case DataType::kInt16:
      return At<int16_t>(index);
    default:
      return At<int32_t>(index);
  }
}

void HostTensor::SetInt(int64_t index, int32_t value) {
  switch (BitsOf(type())) {
    case 4: {
      auto& pair = At<uint8_t>(index / 2);
      pair = index % 2 == 0 ? (pair & 0xf0) | (value & 0xf) : (pair & 0xf) | (value & 0xf) << 4;
      return;
    }
    case 8:
      At<uint8_t>(index) = value;
      return;
    case 16:
      At<uint16_t>(index) = value;
      return;
    default:
      At<int32_t>(index) = value;
  }
}

}  // namespace rung
