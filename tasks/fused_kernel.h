#pragma once

#include <rung/tasks/evaluator.h>

namespace rung {

// Adds the kernel that evaluates an expression at the window's positions of its outputs.
absl::Status AddFusedKernel(const Expression& expression, const Evaluator::Window& window,
                            const DeviceInfo& device, const Launch& launch, Plan& plan);

}  // namespace rung
