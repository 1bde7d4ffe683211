#pragma once

#include <rung/codegen/dialect.h>

// The multiplications that each vendor's instructions spell in their own way.

namespace rung {

Spelling SpellDot(const Target& target, int lanes, bool has_zero_point);
// MultiplyHigh of 8 or 16 lanes, with Features::dot_avx2.
Spelling SpellHighHalves(int lanes);

}  // namespace rung
