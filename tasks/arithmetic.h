#pragma once

#include <rung/tasks/bound_operation.h>
#include <rung/tasks/formula.h>

// The arithmetic layers of a network. Floats follow IEEE 754 under rung's rules for denormals, zero and NaN;
// float16 is computed in float32 and rounded. Integers wrap at the width of their type.

namespace rung {

enum class BinaryKind {
  kAdd,
  kSub,
  kMul,
  // Floats only.
  kDiv,
  // NaN if either operand is.
  kMin,
  kMax,
  // These two give uint8: 1 or 0.
  kGreater,
  kEqual,
  // floor(a / b). An integer divided by 0 is 0, and the least one divided by -1 is itself.
  kFloorDiv,
  // int32 only: ceil(|a| / |b|), at most 2^31 - 1; 0 where b is 0.
  kAbsCeilDiv,
};

// Two inputs of one type, with NumPy's broadcasting.
BoundOperation Binary(BinaryKind kind);

enum class UnaryKind {
  // The least integer stays itself in these two.
  kAbs,
  kNeg,
  // -1, 0 or 1; NaN for NaN.
  kSign,
  // Floats only; correctly rounded.
  kSqrt,
};

BoundOperation Unary(UnaryKind kind);

// A float becomes an integer by truncating and saturating, NaN being 0. Between integers the low bits stay.
BoundOperation Cast(DataType type);

// The shape function of a layer that keeps the shape of its input.
absl::StatusOr<PartialShape> SameShape(const Shapes& inputs);

// For other layers of two inputs that broadcast.
absl::StatusOr<PartialShape> BroadcastShape(const Shapes& inputs);
// `combine` gets both inputs' elements, as Site::Bits gives them.
Formula BroadcastingFormula(std::string name, const OperationDef& definition, const Shape& output,
                            std::function<AnyValue(Site&, U32 a, U32 b)> combine);

}  // namespace rung
