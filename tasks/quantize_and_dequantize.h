#pragma once

#include <rung/gpu/gpu_operation.h>
#include <rung/tasks/validation.h>

// LiteRT's fake-quant. Its one input is float32 or float16, and its output has the same type and shape.

namespace rung {

// Used as they are: nothing is nudged. All are finite, min <= max, and scale is positive.
struct QuantizeAndDequantizeAttributes {
  float min = 0;
  float max = 0;
  float scale = 0;
};

// Clamps to [min, max], rounds to the nearest multiple of `scale` above `min`, and scales back. NaN gives
// `min`.
absl::StatusOr<GPUOperation> CreateQuantizeAndDequantize(const OperationDef& definition,
                                                         const QuantizeAndDequantizeAttributes& attr);
absl::StatusOr<PartialShape> QuantizeAndDequantizeShape(const Shapes& inputs,
                                                        const QuantizeAndDequantizeAttributes& attr);
absl::StatusOr<HostTensor> QuantizeAndDequantizeReference(const std::vector<HostTensor>& inputs,
                                                          const QuantizeAndDequantizeAttributes& attr);

}  // namespace rung
