#pragma once

#include <rung/codegen/kernel.h>

#include <string>

namespace rung {

// The upper 32 bits of the 64-bit product.
U32 MultiplyHigh(U32 a, U32 b);
I32 MultiplyHigh(I32 a, I32 b);

// The exact result, limited to the range of int32_t. They are cheapest with a `b` of one lane.
I32 AddSaturating(I32 a, I32 b);
I32 SubtractSaturating(I32 a, I32 b);

// Division by a number that the host knows, as a multiplication. It is passed in uniforms, so one program
// serves every divisor.
class Divisor {
 public:
  // `value` is from 1 to 2^31 - 1.
  Divisor(Kernel& k, const std::string& name, int64_t value);

  U32 value() const { return value_; }
  // `n` is below 2^31.
  U32 Quotient(U32 n) const { return MultiplyHigh(n << 1, multiplier_) >> shift_; }
  U32 Remainder(U32 n) const { return n - Quotient(n) * value_; }

 private:
  U32 value_;
  U32 multiplier_;
  U32 shift_;
};

}  // namespace rung
