#pragma once

#include <rung/gpu/tensor_def.h>

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

namespace rung {

// A tensor in host memory. Copies share their elements; Clone makes new ones.
class HostTensor {
 public:
  // Fails if the memory cannot be had.
  static absl::StatusOr<HostTensor> Zeros(const TensorDef& def);
  // `bytes` is as long as def.bytes().
  static absl::StatusOr<HostTensor> FromBytes(const TensorDef& def, std::span<const std::byte> bytes);
  // One value for each element. A float is rounded to a float16; an integer must fit its type.
  static absl::StatusOr<HostTensor> FromFloats(const std::vector<int64_t>& dims,
                                               const std::vector<float>& values,
                                               DataType type = DataType::kFloat32);
  static absl::StatusOr<HostTensor> FromInts(const std::vector<int64_t>& dims,
                                             const std::vector<int32_t>& values,
                                             DataType type = DataType::kInt32);

  absl::StatusOr<HostTensor> Clone() const { return FromBytes(def_, bytes()); }
  // The same integers in another integer type, which must hold them all.
  absl::StatusOr<HostTensor> WithIntegerType(DataType type) const;

  const TensorDef& def() const { return def_; }
  DataType type() const { return def_.type; }
  const Shape& shape() const { return def_.shape; }
  int64_t size() const { return def_.shape.elements(); }
  std::span<const std::byte> bytes() const { return {data_.get(), static_cast<size_t>(def_.bytes())}; }
  std::span<std::byte> bytes() { return {data_.get(), static_cast<size_t>(def_.bytes())}; }

  // Elements by row-major position, which is below size(). The first two are for float types, the others
  // for integer types. Storing a float16 rounds to nearest even; storing an integer keeps its low bits.
  float GetFloat(int64_t index) const;
  void SetFloat(int64_t index, float value);
  int32_t GetInt(int64_t index) const;
  void SetInt(int64_t index, int32_t value);
  // For any type: the stored bits, those of an integer extended to 32.
  uint32_t GetBits(int64_t index) const;
  void SetBits(int64_t index, uint32_t bits);

 private:
  HostTensor(const TensorDef& def, std::shared_ptr<std::byte> data) : def_(def), data_(std::move(data)) {}

  template <typename T>
  T& At(int64_t index) const {
    return reinterpret_cast<T*>(data_.get())[index];
  }

  TensorDef def_;
  std::shared_ptr<std::byte> data_;
};

}  // namespace rung
