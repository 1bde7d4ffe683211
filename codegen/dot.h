#pragma once

#include <rung/codegen/kernel.h>

#include <optional>

namespace rung {

// Some dot instructions multiply unsigned by signed bytes only, so the device decides what Dot's first
// operand is.
bool DotTakesUnsigned(const Features& features);

// Whether Dot of so many lanes is an instruction.
bool HasNativeDot(const Features& features, int lanes);

inline constexpr uint32_t kEachByte = 0x01010101;

// `sum` plus the four products of the bytes of `a` and the signed bytes of `b`, in each lane. It must not
// overflow.
I32 Dot(U32 a, U32 b, I32 sum);

// Whether Dot widens its bytes to 16 bits, where there is room to take a zero point off.
inline bool DotWidens(const Features& features) { return HasFewRegisters(features); }

// Dot, with the signed byte `zero_point` taken off each byte of `b`. With DotWidens that costs no second Dot.
I32 DotLess(U32 a, U32 b, I32 zero_point, I32 sum);

// A 16 x 32 times 32 x 8 product of bytes, which 32 adjacent invocations hold between them. With g and t the
// quotient and remainder by 4 of an invocation's place among them, it has:
//
//   a:    word t of rows g and g + 8, then word t + 4 of the same rows
//   b:    words t and t + 4 of column g
//   sums: columns 2t and 2t + 1 of row g, then of row g + 8
class MatrixTiles {
 public:
  static constexpr int kTeam = 32;
  static constexpr int kWords = 8;

  // Without `is_native`, which needs Features::tiles_ptx, the operands go through shared memory. That is
  // slow.
  MatrixTiles(Kernel& k, bool is_native);

  // As Dot, for a whole tile. Every invocation of the group must reach it.
  I32 MultiplyAdd(U32 a, U32 b, I32 sums) const;

 private:
  Kernel& k_;
  std::optional<Memory> exchange_;
};

}  // namespace rung
