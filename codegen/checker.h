#pragma once

#include <rung/base/status.h>
#include <rung/codegen/ir.h>
#include <rung/codegen/target.h>

namespace rung {

// Finds what C++'s types cannot: bad names, foreign or out-of-scope values, unequal widths, stores to
// inputs, barriers that part of a group may skip, and a group or shared memory over the limits.
absl::Status Check(const KernelCode& code, const KernelLimits& limits);

}  // namespace rung
