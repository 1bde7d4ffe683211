// Memory's loads and stores, each with its lowerings.

#include <rung/codegen/kernel.h>
#include <rung/codegen/packing.h>

#include <algorithm>

namespace rung {

U32 Memory::Load(U32 index, int lanes) const {
  if (lanes > kMaxLanes) {
    const int parts = lanes / kMaxLanes;
    return Generate(parts,
                    [&](int part) { return Load(kernel_->Constant(index) * parts + part, kMaxLanes); });
  }
  return U32(kernel_->Append(Op::kLoad, {Scalar::kU32, lanes}, {index.any()}, {index_}));
}

U32 Memory::LoadAfter(U32 first, U32 offset, int lanes) const {
  if (kernel_->target().language == Language::kGlsl) return Load(first + offset, lanes);
  return U32(kernel_->Append(Op::kLoad, {Scalar::kU32, lanes}, {first.any(), offset.any()}, {index_}));
}

void Memory::Store(U32 index, U32 words) const {
  if (words.lanes() > kMaxLanes) return StoreUnaligned(kernel_->Constant(index) * words.lanes(), words);
  kernel_->Append(Op::kStore, {}, {index.any(), words.any()}, {index_});
}

U32 Memory::LoadUnaligned(U32 first_word, int lanes) const {
  if (lanes == 1 || kernel_->target().language == Language::kGlsl)
    return Gather(first_word + kernel_->Ramp(lanes));
  return U32(kernel_->Append(Op::kLoadUnaligned, {Scalar::kU32, lanes}, {first_word.any()}, {index_}));
}

void Memory::StoreUnaligned(U32 first_word, U32 words) const {
  if (words.lanes() == 1 || kernel_->target().language == Language::kGlsl) {
    first_word = kernel_->Constant(first_word);
    words = kernel_->Constant(words);
    for (int lane = 0; lane < words.lanes(); ++lane) Store(first_word + lane, words[lane]);
    return;
  }
  kernel_->Append(Op::kStoreUnaligned, {}, {first_word.any(), words.any()}, {index_});
}

U32 Memory::LoadBytes(U32 first_byte, int lanes, U32 after_word) const {
  if (kernel_->features().clang_builtins)
    return U32(kernel_->Append(Op::kLoadBytes, {Scalar::kU32, lanes}, {after_word.any(), first_byte.any()},
                               {index_}));
  return LoadFields(first_byte, 8, lanes, after_word);
}

U32 Memory::LoadFields(U32 first, int bits, int lanes, U32 after_word) const {
  const int per_word = 32 / bits;
  first = kernel_->Constant(first);
  const U32 low = LoadUnaligned(after_word + first / per_word, lanes);
  // At the start of a word these are the same words again, so nothing past the fields is read.
  const U32 high = LoadUnaligned(after_word + (first + (per_word - 1)) / per_word, lanes);
  const U32 shift = (first & (per_word - 1)) * bits;
  return low >> shift | high << ((32 - shift) & 31);
}

void Memory::StoreFields(U32 first_byte, U32 fields, int bits) const {
  first_byte = kernel_->Constant(first_byte);
  const int bytes = fields.lanes() * bits / 8;
  const U32 words = bytes < 4 ? kernel_->Constant(fields) : Pack(fields, bits);
  if (bytes >= 4) kernel_->Append(Op::kStoreBytes, {}, {first_byte.any(), words.any()}, {index_});
  for (int i = 0; i < bytes % 4; ++i)
    kernel_->Append(Op::kStoreByte, {}, {(first_byte + i).any(), (words >> 8 * i).any()}, {index_});
}

void Memory::Prefetch(U32 word) const {
  if (kernel_->features().clang_builtins) kernel_->Append(Op::kPrefetch, {}, {word.any()}, {index_});
}

void Memory::PrefetchAhead(U32 first_word, int lanes) const {
  constexpr int kWordsAhead = 2048;
  for (int word = 0; word < lanes; word += kMaxLanes) Prefetch(first_word + (kWordsAhead + word));
}

U32 Memory::Gather(U32 indices) const {
  return Generate(indices.lanes(), [&](int lane) { return Load(indices[lane]); });
}

AnyValue Memory::LoadMatrix(Scalar kind, U32 first_word, U32 stride) const {
  return kernel_->Append(Op::kLoadMatrix, {kind, 1}, {first_word.any(), stride.any()}, {index_});
}

void Memory::StoreMatrix(U32 first_word, U32 stride, const AnyValue& sums) const {
  kernel_->Append(Op::kStoreMatrix, {}, {first_word.any(), sums, stride.any()}, {index_});
}

}  // namespace rung
