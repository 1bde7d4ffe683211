#include <rung/tasks/element_access.h>

#include <rung/codegen/dot.h>
#include <rung/codegen/float_primitives.h>
#include <rung/codegen/packing.h>

namespace rung {

int32_t ShiftToLeftOfDot(const Features& features, DataType type) {
  return (DotTakesUnsigned(features) ? 128 : 0) + ShiftToRightOfDot(type);
}

AnyValue ToElements(U32 words, DataType type) {
  if (type == DataType::kFloat32) return Bitcast<F32>(words).any();
  if (type == DataType::kFloat16) return HalfToFloat(UnpackUnsigned(words, 16)).any();
  if (type == DataType::kUint8) return Bitcast<I32>(UnpackUnsigned(words, 8)).any();
  return UnpackSigned(words, BitsOf(type)).any();
}

AnyValue Settled(const AnyValue& result, DataType type) {
  // Half of the least float16 rounds to zero.
  if (type == DataType::kFloat16) return Select(Abs(F32(result)) <= 0x1p-25f, 0.0f, F32(result)).any();
  return type == DataType::kFloat32 ? Canonical(F32(result)).any() : result;
}

U32 ToWords(const AnyValue& elements, DataType type) { return Pack(ToFields(elements, type), BitsOf(type)); }

U32 ToFields(const AnyValue& elements, DataType type) {
  if (type == DataType::kFloat32) return Bitcast<U32>(F32(elements));
  return type == DataType::kFloat16 ? FloatToHalf(F32(elements)) : Bitcast<U32>(I32(elements));
}

AnyValue LoadVector(const Memory& tensor, DataType type, U32 index, int lanes) {
  return ToElements(tensor.Load(index, lanes / ElementsPerWord(type)), type);
}

U32 LoadWordsFrom(const Memory& tensor, DataType type, U32 position, int words) {
  const int per_word = ElementsPerWord(type);
  if (per_word == 1) return tensor.LoadUnaligned(position, words);
  if (per_word <= 4) return tensor.LoadBytes(position * (4 / per_word), words);
  return tensor.LoadFields(position, BitsOf(type), words);
}

AnyValue LoadElement(const Memory& tensor, DataType type, U32 position) {
  const int per_word = ElementsPerWord(type);
  if (per_word == 1) return LoadVector(tensor, type, position, 1);
  const U32 word = tensor.Load(position / per_word) >> (position & (per_word - 1)) * BitsOf(type);
  return Slice(ToElements(word, type), 0, 1, 1);
}

void StoreElements(const Memory& tensor, DataType type, U32 position, U32 fields) {
  if (BitsOf(type) == 32) return tensor.StoreUnaligned(position, fields);
  tensor.StoreFields(position * (BitsOf(type) / 8), fields, BitsOf(type));
}

void ClearPadding(const Memory& tensor, DataType type, U32 count) {
  if (BitsOf(type) == 32) return;
  count.kernel().For(count, count + ((0 - count) & (ElementsPerWord(type) - 1)), 1,
                     [&](U32 position) { StoreElements(tensor, type, position, 0); });
}

}  // namespace rung
