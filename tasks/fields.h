#pragma once

#include <rung/tasks/element_access.h>

namespace rung {

inline bool IsSigned(DataType type) { return !IsFloat(type) && LowestOf(type) < 0; }

// The elements at `positions`, as Site::Bits gives them, from the words that hold them.
inline U32 FieldsOf(U32 words, DataType type, U32 positions) {
  const int last = ElementsPerWord(type) - 1;
  const int bits = BitsOf(type);
  if (last == 0) return words;
  const U32 at_top = words << ((positions & last) ^ last) * bits;
  return IsSigned(type) ? Bitcast<U32>(Bitcast<I32>(at_top) >> (32 - bits)) : at_top >> (32 - bits);
}

}  // namespace rung
