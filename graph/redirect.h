#pragma once

#include <rung/gpu/runtime.h>

#include <vector>

namespace rung {

// The dispatches of a network between the tensors `given`, in place of those that Placement gave it. A copy
// is added for an output that no step writes by itself: an input, a constant, or a repeat of another.
absl::StatusOr<std::vector<Dispatch>> Redirect(Runtime& runtime, std::vector<Dispatch> dispatches,
                                               const Runtime::Tensors& placed, const Runtime::Tensors& given);

}  // namespace rung
