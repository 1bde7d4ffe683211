#pragma once

#include <rung/tasks/convolution.h>
#include <rung/tasks/formula.h>

namespace rung {

// A checked convolution. As a product it has a row for each pixel of the output.
struct ConvolutionSpec {
  bool sums_floats() const { return IsFloat(image.type); }
  int64_t channels() const { return image.shape[3]; }
  int64_t filters() const { return bias.shape[0]; }
  int64_t taps() const { return weights.shape[1] * weights.shape[2]; }
  int64_t groups() const { return attr.is_depthwise ? 1 : channels() / weights.shape[3]; }
  // The terms of one sum.
  int64_t depth() const { return taps() * (attr.is_depthwise ? 1 : weights.shape[3]); }
  int64_t pixels() const { return image.shape[0] * attr.rows.count * attr.columns.count; }

  ConvolutionAttributes attr;
  TensorDef image;
  Operand weights;
  Operand bias;
};

std::vector<Launch> ConvolutionLaunches(const ConvolutionSpec& spec, const DeviceInfo& device);

// `epilogue` may be null.
absl::Status PlanConvolution(const ConvolutionSpec& spec, const Expression* epilogue, const TensorDef& output,
                             const DeviceInfo& device, Launch launch, Plan& plan);
absl::Status PlanDepthwise(const ConvolutionSpec& spec, const Expression* epilogue, const TensorDef& output,
                           const DeviceInfo& device, Launch launch, Plan& plan);

}  // namespace rung
