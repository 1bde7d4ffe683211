#pragma once

#include <rung/codegen/kernel.h>

// Loads at indices that differ from lane to lane, but stay within a few vectors. A CPU picks those out of its
// registers much faster than it gathers them. Other devices gather.

namespace rung {

// The lanes of `values` at `indices`.
U32 PickLanes(U32 values, U32 indices);

// Whether the functions below beat a gather, for so many lanes and a table of `count` times `bits`.
bool PicksQuickly(const Features& features, int lanes, int64_t count, int bits);

// Words first + indices, where each index is below `count`. Whole vectors of kMaxLanes words are read.
U32 PickWords(const Memory& table, U32 first, int count, U32 indices);
// The same for bytes, which it extends with zeros.
U32 PickBytes(const Memory& table, U32 first, int count, U32 indices);

}  // namespace rung
