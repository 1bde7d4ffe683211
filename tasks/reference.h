#pragma once

#include <rung/gpu/gpu_operation.h>
#include <rung/quant/denormals.h>

#include <cmath>
#include <limits>
#include <vector>

// What the scalar references share. None of it is used by a kernel.

namespace rung::reference {

inline float Read(const HostTensor& tensor, int64_t index) { return FlushDenormal(tensor.GetFloat(index)); }

inline void Write(HostTensor& tensor, int64_t index, float value) {
  tensor.SetFloat(index, std::isnan(value) ? std::numeric_limits<float>::quiet_NaN() : FlushDenormal(value));
  if (tensor.type() == DataType::kFloat16 && tensor.GetFloat(index) == 0) tensor.SetFloat(index, 0);
}

inline void Write(HostTensor& tensor, int64_t index, int32_t value) { tensor.SetInt(index, value); }

// NaN passes through; swapped ends give `low`.
inline float Clamp(float x, float low, float high) {
  const float capped = high < x ? high : x;
  return capped < low ? low : capped;
}

// Calls visit(index, channel) for each element, in order.
template <typename Visit>
void ForEachElement(const Shape& shape, int axis, Visit visit) {
  const AxisSplit split = shape.SplitAt(axis);
  for (int64_t index = 0, count = shape.elements(); index < count;) {
    for (int64_t channel = 0; channel < split.channels; ++channel) {
      for (int64_t i = 0; i < split.inner; ++i) visit(index++, channel);
    }
  }
}

// The output of an operation, each element being element(index, channel).
template <typename Element>
absl::StatusOr<HostTensor> Tabulate(const GPUOperation& operation, int axis, Element element) {
  RUNG_ASSIGN_OR_RETURN(HostTensor output, HostTensor::Zeros(operation.outputs[0]));
  ForEachElement(output.shape(), axis,
                 [&](int64_t index, int64_t channel) { Write(output, index, element(index, channel)); });
  return output;
}

}  // namespace rung::reference
