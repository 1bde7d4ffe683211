#pragma once

#include <rung/codegen/ir.h>

#include <vector>

namespace rung {

// Rewrites a kernel to take fewer arguments. One new buffer, bound last, replaces the input buffers listed
// in `merged` (indices into code.memories) and all uniforms past the first `kept_uniforms`.
//
// That buffer starts with the values of those uniforms. Then comes, for each of `merged`, the word at which
// its contents begin, a multiple of kMaxLanes.
KernelCode MergeArguments(const KernelCode& code, const std::vector<int>& merged, int kept_uniforms);

}  // namespace rung
