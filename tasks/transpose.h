#pragma once

#include <rung/gpu/gpu_operation.h>

#include <vector>

namespace rung {

// Output axis i is axis order[i] of the one input, whose bits are moved untouched in square tiles.
//
// Axes of size 1 are ignored, and axes that stay adjacent count as one. The innermost axis must then change;
// the old and the new one must each have at least 2 words and 4 elements. Elements have 8, 16 or
// 32 bits, and the output, with its rows padded to whole words, must fit one of the device's bindings.
absl::StatusOr<GPUOperation> CreateTranspose(const OperationDef& definition, const std::vector<int>& order);

// Whether CreateTranspose takes this case, and should beat fetching the elements one by one.
bool IsWorthTiling(const TensorDef& input, const std::vector<int>& order);

}  // namespace rung
