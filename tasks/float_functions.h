#pragma once

#include <rung/codegen/kernel.h>
#include <rung/tasks/bound_operation.h>

// Float32 functions made of exact operations, so that every device gives the same bits. Those are near the
// true value, but are not the bits of any maths library.

namespace rung {

// Within 2^-22 of the true value, relatively. The result may be denormal.
F32 Exp(F32 x);

enum class FloatFunctionKind {
  // Within 2^-20 of the true value, relatively.
  kExp,
  kLogistic,
  kTanh,
  // Within 2^-20 * |x|. The second is the form with tanh.
  kGelu,
  kGeluApproximate,
};

BoundOperation FloatFunction(FloatFunctionKind kind);

// Exact, for float32 or int32, whose range limits the bounds. NaN passes through.
BoundOperation ClampTo(double low, double high);

// The floor of the quotient of two broadcasting float32 inputs, before that quotient is rounded: 1 over 0.1f
// gives 9. From 2^24 on it is the rounded quotient.
BoundOperation FloorOfQuotient();

}  // namespace rung
