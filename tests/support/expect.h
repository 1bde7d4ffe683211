#pragma once

#include <rung/gpu/host_tensor.h>

#include <gtest/gtest.h>

#include <stdexcept>

namespace rung::test {

// An error ends the test, which fails with its message.
inline void Must(const absl::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.ToString());
}

template <typename T>
T Must(absl::StatusOr<T> result) {
  Must(result.status());
  return *std::move(result);
}

inline testing::AssertionResult FailsWith(const absl::Status& status, const std::string& cause) {
  if (!status.ok() && status.ToString().find(cause) != std::string::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "expected an error with '" << cause << "', got " << status;
}

template <typename T>
testing::AssertionResult FailsWith(const absl::StatusOr<T>& result, const std::string& cause) {
  return FailsWith(result.status(), cause);
}

inline TensorDef Def(DataType type, const std::vector<int64_t>& dims) {
  return {type, Must(Shape::Create(dims))};
}

inline HostTensor Floats(const std::vector<float>& values, DataType type = DataType::kFloat32) {
  return Must(HostTensor::FromFloats({std::ssize(values)}, values, type));
}
inline HostTensor Ints(const std::vector<int32_t>& values, DataType type = DataType::kInt32) {
  return Must(HostTensor::FromInts({std::ssize(values)}, values, type));
}
inline HostTensor Float(float value) { return Must(HostTensor::FromFloats({}, {value})); }
inline HostTensor Int(int32_t value) { return Must(HostTensor::FromInts({}, {value})); }

}  // namespace rung::test
