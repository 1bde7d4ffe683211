#pragma once

#include <rung/codegen/ir.h>

namespace rung {

// The same kernel with no value wider than 4 lanes, which is all that GLSL has.
KernelCode SplitLanes(const KernelCode& code);

}  // namespace rung
