#pragma once

#include <rung/base/data_type.h>
#include <rung/base/shape.h>

#include <string>

namespace rung {

// The type and shape of a dense, row-major tensor.
struct TensorDef {
  DataType type = DataType::kFloat32;
  Shape shape;

  int64_t bytes() const { return CeilDiv(shape.elements() * BitsOf(type), 8); }
  // On a device a tensor fills whole 32-bit words. Kernels write zeros after the last element.
  int64_t device_bytes() const { return RoundUp(bytes(), 4); }

  // Such as "float32[2,3]".
  std::string ToString() const { return NameOf(type) + shape.ToString(); }

  bool operator==(const TensorDef&) const = default;
};

}  // namespace rung
