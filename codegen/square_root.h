#pragma once

#include <rung/codegen/kernel.h>

namespace rung {

// The square root, correctly rounded. A negative `x` gives NaN; zeros and infinity pass through. `x` comes
// through FlushDenormal.
F32 SqrtExact(F32 x);

}  // namespace rung
