#pragma once

#include <rung/codegen/ir.h>

#include <bit>
#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <vector>

// The values of the kernel language. An operator on them computes nothing: it appends an instruction to
// the kernel that its operands belong to. A value of one lane, or a C++ literal, stands for as many equal
// lanes as the other operands have.

namespace rung {

class Kernel;

// A value whose type is known only at run time.
struct AnyValue {
  static constexpr int kInvalid = -1;
  static constexpr int kLiteral = -2;

  // Null for a literal, which joins a kernel when it is first used.
  Kernel* kernel = nullptr;
  int id = kInvalid;
  Type type = {Scalar::kU32, 1};
  uint32_t literal_bits = 0;
};

// Appends a lanewise instruction, after broadcasting the operands to the widest.
AnyValue Lanewise(Op op, Scalar result, std::initializer_list<AnyValue> operands);
AnyValue Shuffle(const AnyValue& value, const std::vector<uint32_t>& lanes);
AnyValue Concat(const std::vector<AnyValue>& parts);
AnyValue Broadcast(const AnyValue& value, int lanes);
// Lanes first, first + stride, ..., `count` in all.
AnyValue Slice(const AnyValue& value, int first, int count, int stride);

template <typename T>
inline constexpr Scalar kScalarOf = std::same_as<T, float>      ? Scalar::kF32
                                    : std::same_as<T, int32_t>  ? Scalar::kI32
                                    : std::same_as<T, uint32_t> ? Scalar::kU32
                                                                : Scalar::kBool;

template <typename T>
concept Integer = std::same_as<T, int32_t> || std::same_as<T, uint32_t>;
template <typename T>
concept Number = Integer<T> || std::same_as<T, float>;

// An immutable value of float, int32_t, uint32_t or bool. Its lanes are a power of two, up to WidestLanes.
//
// Each float operator is one IEEE operation, rounded to nearest even and never fused. There is no float
// `/`: see division.h. uint32_t wraps; int32_t must not overflow. A shift count is below 32.
template <typename T>
class Value {
 public:
  using Element = T;

  Value() = default;
  explicit Value(const AnyValue& any) : any_(any) {}
  template <typename Literal>
  requires(std::floating_point<T> ? std::same_as<Literal, float> : Integer<T>&& std::integral<Literal>)
      Value(Literal literal)  // NOLINT(google-explicit-constructor): `x + 1` is the point.
      : any_{nullptr,
             AnyValue::kLiteral,
             {kScalarOf<T>, 1},
             std::bit_cast<uint32_t>(static_cast<T>(literal))} {}

  const AnyValue& any() const { return any_; }
  Kernel& kernel() const { return *any_.kernel; }
  int lanes() const { return any_.type.lanes; }

  Value operator[](int lane) const { return Slice(lane, 1); }
  Value Slice(int first, int count, int stride = 1) const {
    return Value(rung::Slice(any_, first, count, stride));
  }
  Value Broadcast(int lanes) const { return Value(rung::Broadcast(any_, lanes)); }

  // clang-format off
  friend Value operator+(Value a, Value b) requires Number<T> { return Apply(Op::kAdd, a, b); }
  friend Value operator-(Value a, Value b) requires Number<T> { return Apply(Op::kSubtract, a, b); }
  friend Value operator*(Value a, Value b) requires Number<T> { return Apply(Op::kMultiply, a, b); }
  friend Value operator/(Value a, Value b) requires std::same_as<T, uint32_t> { return Apply(Op::kDivide, a, b); }
  friend Value operator-(Value a) requires Number<T> { return Apply(Op::kNegate, a); }
  friend Value operator&(Value a, Value b) requires Integer<T> { return Apply(Op::kAnd, a, b); }
  friend Value operator|(Value a, Value b) requires Integer<T> { return Apply(Op::kOr, a, b); }
  friend Value operator^(Value a, Value b) requires Integer<T> { return Apply(Op::kXor, a, b); }
  friend Value operator<<(Value a, Value b) requires Integer<T> { return Apply(Op::kShiftLeft, a, b); }
  // Extends the sign of an int32_t.
  friend Value operator>>(Value a, Value b) requires Integer<T> { return Apply(Op::kShiftRight, a, b); }

  // On floats, the result for a NaN operand is the device's choice: see float_primitives.h.
  friend Value Min(Value a, Value b) requires Number<T> { return Apply(Op::kMin, a, b); }
  friend Value Max(Value a, Value b) requires Number<T> { return Apply(Op::kMax, a, b); }
  friend Value Clamp(Value x, Value low, Value high) requires Number<T> { return Max(Min(x, high), low); }
  friend Value<bool> operator<(Value a, Value b) requires Number<T> { return Apply<bool>(Op::kLess, a, b); }
  friend Value<bool> operator>(Value a, Value b) requires Number<T> { return b < a; }
  friend Value<bool> operator<=(Value a, Value b) requires Number<T> { return Apply<bool>(Op::kLessEqual, a, b); }
  friend Value<bool> operator>=(Value a, Value b) requires Number<T> { return b <= a; }
  friend Value<bool> operator==(Value a, Value b) requires Number<T> { return Apply<bool>(Op::kEqual, a, b); }
  friend Value<bool> operator!=(Value a, Value b) requires Number<T> { return Apply<bool>(Op::kNotEqual, a, b); }

  // Both operands are always evaluated.
  friend Value operator&&(Value a, Value b) requires std::same_as<T, bool> { return Apply(Op::kBoth, a, b); }
  friend Value operator||(Value a, Value b) requires std::same_as<T, bool> { return Apply(Op::kEither, a, b); }
  friend Value operator!(Value a) requires std::same_as<T, bool> { return Apply(Op::kNot, a); }
  friend Value Select(Value<bool> condition, Value yes, Value no) requires Number<T> {
    return Apply(Op::kSelect, condition, yes, no);
  }
  // clang-format on

 private:
  template <typename Result = T, typename... Operands>
  static Value<Result> Apply(Op op, const Operands&... operands) {
    return Value<Result>(Lanewise(op, kScalarOf<Result>, {operands.any()...}));
  }

  AnyValue any_;
};

using F32 = Value<float>;
using I32 = Value<int32_t>;
using U32 = Value<uint32_t>;
using Bool = Value<bool>;

// The same bits as another type: Bitcast<U32>(x).
template <typename To, Number From>
To Bitcast(Value<From> value) {
  if constexpr (std::same_as<To, Value<From>>) return value;
  return To(Lanewise(Op::kBitcast, kScalarOf<typename To::Element>, {value.any()}));
}

// Rounds to nearest even.
inline F32 ToFloat(I32 value) { return F32(Lanewise(Op::kConvert, Scalar::kF32, {value.any()})); }

// Truncates. A value outside int32_t gives an arbitrary one, which Select may discard.
inline I32 ToInt(F32 value) { return I32(Lanewise(Op::kConvert, Scalar::kI32, {value.any()})); }

// A value of `count` parts side by side, the i-th being part(i).
template <typename Function>
auto Generate(int count, Function part) {
  std::vector<AnyValue> parts(count);
  for (int i = 0; i < count; ++i) parts[i] = part(i).any();
  return decltype(part(0))(Concat(parts));
}

// function(x), for a function that takes at most kMaxLanes lanes.
template <typename T, typename Function>
auto InParts(Value<T> x, Function function) {
  const int lanes = x.lanes() < kMaxLanes ? x.lanes() : kMaxLanes;
  return Generate(x.lanes() / lanes, [&](int part) { return function(x.Slice(part * lanes, lanes)); });
}

// Folds the lanes into one with `combine`, by halves.
template <typename T, typename Function>
Value<T> ReduceLanes(Value<T> value, Function combine) {
  for (int half = value.lanes() / 2; half >= 1; half /= 2) {
    const Value<T> low = value.Slice(0, half);
    value = combine(low, value.Slice(half, half));
  }
  return value;
}

}  // namespace rung
