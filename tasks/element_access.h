#pragma once

#include <rung/base/data_type.h>
#include <rung/codegen/kernel.h>

// Between a tensor's words and its elements. In a kernel an element of a float type is an F32 and one of an
// integer type is an I32.

namespace rung {

inline int ElementsPerWord(DataType type) { return 32 / BitsOf(type); }

AnyValue ToElements(U32 words, DataType type);
// A result such that it is stored with canonical bits.
AnyValue Settled(const AnyValue& result, DataType type);
// An integer must fit the type.
U32 ToWords(const AnyValue& elements, DataType type);
// The same bits, but with a lane for each element, to be packed later.
U32 ToFields(const AnyValue& elements, DataType type);

// Elements [index * lanes, (index + 1) * lanes), which fill whole words.
AnyValue LoadVector(const Memory& tensor, DataType type, U32 index, int lanes);
// `words` words full of the elements from `position` on, which need not start a word.
U32 LoadWordsFrom(const Memory& tensor, DataType type, U32 position, int words);
AnyValue LoadElement(const Memory& tensor, DataType type, U32 position);

}  // namespace rung
