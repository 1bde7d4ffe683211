#pragma once

#include <rung/base/data_type.h>
#include <rung/codegen/kernel.h>

// Between a tensor's words and its elements. In a kernel an element of a float type is an F32 and one of an
// integer type is an I32.

namespace rung {

inline int ElementsPerWord(DataType type) { return 32 / BitsOf(type); }

// What takes an 8-bit element to the kind of byte that is Dot's first operand, or its second.
int32_t ShiftToLeftOfDot(const Features& features, DataType type);
inline int32_t ShiftToRightOfDot(DataType type) { return type == DataType::kUint8 ? -128 : 0; }
// Applies such a shift to each byte of a word, by exclusive or.
inline uint32_t FlipOf(int32_t shift) { return shift != 0 ? 0x80808080 : 0; }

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
inline bool CanStoreAnywhere(const Features& features, DataType type) {
  return BitsOf(type) == 32 || (BitsOf(type) >= 8 && StoresBytes(features));
}
// With CanStoreAnywhere: stores a lane for each element, from any position on.
void StoreElements(const Memory& tensor, DataType type, U32 position, U32 fields);
// In the same way, zeroes what is left of the last word of `count` elements.
void ClearPadding(const Memory& tensor, DataType type, U32 count);

}  // namespace rung
