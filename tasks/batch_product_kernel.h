#pragma once

#include <rung/tasks/batch_product.h>
#include <rung/tasks/formula.h>

namespace rung {

// A checked batch of products.
struct BatchProductSpec {
  BatchProductAttributes attr;
  TensorDef left;
  TensorDef right;
  Shape output;
  // From a row of the output to the start of its row on the left, and of its matrix on the right.
  Strides left_starts;
  Strides right_starts;
};

// `epilogue` may be null.
absl::Status PlanBatchProduct(const BatchProductSpec& spec, const Expression* epilogue,
                              const TensorDef& output, const DeviceInfo& device, Launch launch, Plan& plan);

}  // namespace rung
