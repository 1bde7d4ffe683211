#include <rung/tasks/arithmetic.h>

#include <rung/codegen/division.h>
#include <rung/codegen/float_primitives.h>
#include <rung/codegen/square_root.h>
#include <rung/tasks/reference.h>

namespace rung {
namespace {

// The low bits of `x`, as an element of an integer type.
I32 Wrap(U32 x, DataType type) {
  const int spare = 32 - BitsOf(type);
  if (spare == 0) return Bitcast<I32>(x);
  return LowestOf(type) == 0 ? Bitcast<I32>(x & HighestOf(type)) : Bitcast<I32>(x << spare) >> spare;
}

// As a constant, the 1 becomes a masked load on x86, which is very slow while its page is untouched.
I32 OneIf(Bool condition) { return Select(condition, condition.kernel().Uniform("one", 1), 0); }
U32 Magnitude(I32 x) { return Select(x < 0, 0 - Bitcast<U32>(x), Bitcast<U32>(x)); }

// |a| / |b|, rounded up where `rounds_up`, and 0 where b is.
U32 DivideMagnitudes(I32 a, I32 b, Bool rounds_up) {
  // Few devices divide integers quickly. Each estimate is a little low, and the second leaves less than two
  // divisors.
  const U32 divisor = Max(Magnitude(b), 1);
  const auto to_float = [](U32 size) { return Abs(ToFloat(Bitcast<I32>(size))); };
  const F32 inverse =
      DivideApproximate(divisor.kernel().Uniform("nearly_one", 1 - 0x1p-20f), to_float(divisor));
  U32 rest = Magnitude(a);
  U32 quotient = 0;
  for (int round = 0; round < 3; ++round) {
    const U32 part =
        round < 2 ? Bitcast<U32>(ToInt(to_float(rest) * inverse)) : Select(rest < divisor, U32(0), U32(1));
    rest = rest - part * divisor;
    quotient = quotient + part;
  }
  return Select(b == 0, 0, Select(rounds_up && rest != 0, quotient + 1, quotient));
}

AnyValue CombineFloats(BinaryKind kind, F32 a, F32 b) {
  const Bool has_nan = IsNan(a) || IsNan(b);
  switch (kind) {
    case BinaryKind::kAdd:
      return (a + b).any();
    case BinaryKind::kSub:
      return (a - b).any();
    case BinaryKind::kMul:
      return MultiplyExact(a, b).any();
    case BinaryKind::kDiv:
      return DivideExact(a, Canonical(b)).any();
    case BinaryKind::kMin:
      return Select(has_nan, a + b, Min(a, b)).any();
    case BinaryKind::kMax:
      return Select(has_nan, a + b, Max(a, b)).any();
    case BinaryKind::kGreater:
      return OneIf(!has_nan && a > b).any();
    case BinaryKind::kEqual:
      return OneIf(!has_nan && a == b).any();
    default:
      return Floor(Canonical(DivideExact(a, Canonical(b)))).any();
  }
}

I32 CombineIntegers(BinaryKind kind, I32 a, I32 b, DataType type) {
  switch (kind) {
    case BinaryKind::kAdd:
      return Wrap(Bitcast<U32>(a) + Bitcast<U32>(b), type);
    case BinaryKind::kSub:
      return Wrap(Bitcast<U32>(a) - Bitcast<U32>(b), type);
    case BinaryKind::kMul:
      return Wrap(Bitcast<U32>(a) * Bitcast<U32>(b), type);
    case BinaryKind::kMin:
      return Min(a, b);
    case BinaryKind::kMax:
      return Max(a, b);
    case BinaryKind::kGreater:
      return OneIf(a > b);
    case BinaryKind::kEqual:
      return OneIf(a == b);
    case BinaryKind::kFloorDiv: {
      const Bool is_negative = (a ^ b) < 0;
      const U32 size = DivideMagnitudes(a, b, is_negative);
      return Wrap(Select(is_negative, 0 - size, size), type);
    }
    default:
      return Bitcast<I32>(Min(DivideMagnitudes(a, b, b != 0), INT32_MAX));
  }
}

float ReferenceOfFloats(BinaryKind kind, float a, float b) {
  if (kind == BinaryKind::kAdd) return a + b;
  if (kind == BinaryKind::kSub) return a - b;
  if (kind == BinaryKind::kMul) return FlushedProduct(a, b);
  if (kind == BinaryKind::kDiv) return FlushedQuotient(a, b);
  if (kind == BinaryKind::kFloorDiv) return std::floor(FlushedQuotient(a, b));
  if (std::isnan(a) || std::isnan(b)) return kNan;
  return kind == BinaryKind::kMin ? std::min(a, b) : std::max(a, b);
}

int64_t ReferenceOfIntegers(BinaryKind kind, int64_t a, int64_t b) {
  if (kind == BinaryKind::kAdd) return a + b;
  if (kind == BinaryKind::kSub) return a - b;
  if (kind == BinaryKind::kMul) return a * b;
  if (kind == BinaryKind::kMin) return std::min(a, b);
  if (kind == BinaryKind::kMax) return std::max(a, b);
  if (b == 0) return 0;
  if (kind == BinaryKind::kFloorDiv) return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
  return std::min<int64_t>(CeilDiv(std::abs(a), std::abs(b)), INT32_MAX);
}

bool IsComparison(BinaryKind kind) { return kind == BinaryKind::kGreater || kind == BinaryKind::kEqual; }

void BinaryReference(BinaryKind kind, const std::vector<HostTensor>& inputs, HostTensor& output) {
  const Strides left = Strides::Broadcast(inputs[0].shape(), output.shape()).Merged();
  const Strides right = Strides::Broadcast(inputs[1].shape(), output.shape()).Merged();
  const auto compare = [&](auto a, auto b) -> int32_t { return kind == BinaryKind::kEqual ? a == b : a > b; };
  for (int64_t i = 0, count = output.size(); i < count; ++i) {
    if (IsFloat(inputs[0].type())) {
      const float a = reference::Read(inputs[0], left.Locate(i));
      const float b = reference::Read(inputs[1], right.Locate(i));
      IsComparison(kind) ? output.SetInt(i, compare(a, b))
                         : reference::Write(output, i, ReferenceOfFloats(kind, a, b));
    } else {
      const int32_t a = inputs[0].GetInt(left.Locate(i));
      const int32_t b = inputs[1].GetInt(right.Locate(i));
      output.SetInt(
          i, IsComparison(kind) ? compare(a, b) : static_cast<int32_t>(ReferenceOfIntegers(kind, a, b)));
    }
  }
}

AnyValue ApplyUnary(UnaryKind kind, Site& site) {
  const DataType type = site.TypeOf(0);
  if (!IsFloat(type)) {
    const I32 x = site.Int(0);
    if (kind == UnaryKind::kSign) return Clamp(x, -1, 1).any();
    return Wrap(kind == UnaryKind::kAbs ? Magnitude(x) : 0 - Bitcast<U32>(x), type).any();
  }
  const F32 x = site.Float(0);
  if (kind == UnaryKind::kSqrt) return SqrtExact(Canonical(x)).any();
  if (kind == UnaryKind::kSign) return Select(IsNan(x), x, ToFloat(OneIf(x > 0.0f) - OneIf(x < 0.0f))).any();
  return (kind == UnaryKind::kAbs ? Abs(x) : -x).any();
}

template <typename Number>
Number UnaryReference(UnaryKind kind, Number x) {
  if (kind == UnaryKind::kAbs) return std::abs(x);
  if (kind == UnaryKind::kNeg) return -x;
  if (kind == UnaryKind::kSqrt) return std::sqrt(x);
  return x > 0 ? 1 : x < 0 ? -1 : x;
}

AnyValue Convert(Site& site, DataType type) {
  if (!IsFloat(site.TypeOf(0)))
    return IsFloat(type) ? ToFloat(site.Int(0)).any() : Wrap(site.Bits(0), type).any();
  const F32 x = site.Float(0);
  if (IsFloat(type)) return x.any();
  // The greatest int32 is no float, so the last step up to it is taken apart.
  const float highest = std::min(static_cast<float>(HighestOf(type)), 0x1.fffffep30f);
  const I32 clamped = ToInt(ClampNanToMin(x, static_cast<float>(LowestOf(type)), highest));
  return Select(IsNan(x), 0, Select(x > highest, HighestOf(type), clamped)).any();
}

}  // namespace

absl::StatusOr<PartialShape> SameShape(const Shapes& inputs) { return inputs[0]; }

absl::StatusOr<PartialShape> BroadcastShape(const Shapes& inputs) {
  const int rank = std::max(inputs[0].rank(), inputs[1].rank());
  std::vector<int64_t> dims(rank, 1);
  for (const PartialShape& input : {inputs[0], inputs[1]}) {
    for (int axis = 0; axis < input.rank(); ++axis) {
      const int64_t own = input.dims()[axis];
      int64_t& common = dims[rank - input.rank() + axis];
      if (common == 1 || (common < 0 && own != 1)) common = own;
      if (own >= 0 && own != 1 && own != common)
        return Invalid("the shapes ", inputs[0].ToString(), " and ", inputs[1].ToString(),
                       " do not broadcast");
    }
  }
  return PartialShape(dims);
}

Formula BroadcastingFormula(std::string name, const OperationDef& definition, const Shape& output,
                            std::function<AnyValue(Site&, U32 a, U32 b)> combine) {
  Formula formula = {.name = std::move(name)};
  const Reading a =
      formula.ReadInput(definition.inputs[0], Strides::Broadcast(definition.inputs[0].shape, output));
  const Reading b =
      formula.ReadInput(definition.inputs[1], Strides::Broadcast(definition.inputs[1].shape, output));
  formula.body = [a, b, combine = std::move(combine)](Site& site) {
    const U32 first = a(site);
    return combine(site, first, b(site));
  };
  return formula;
}

BoundOperation Binary(BinaryKind kind) {
  const auto create = [kind](const OperationDef& definition,
                             const Shape& shape) -> absl::StatusOr<GPUOperation> {
    static constexpr const char* kNames[] = {"add", "sub",     "mul",   "div",       "min",
                                             "max", "greater", "equal", "floor_div", "abs_ceil_div"};
    const Accepts types = kind == BinaryKind::kDiv          ? Accepts::kFloat
                          : kind == BinaryKind::kAbsCeilDiv ? Accepts::kInt32
                                                            : Accepts::kAnything;
    RUNG_RETURN_IF_ERROR(
        CheckInputs(definition, {{"the first operand", types}, {"the second operand", types}}));
    RUNG_RETURN_IF_ERROR(CheckOneType(definition));
    const DataType type = definition.inputs[0].type;
    const auto combine = [=](Site&, U32 a, U32 b) {
      return IsFloat(type) ? CombineFloats(kind, Site::FloatOf(a, type), Site::FloatOf(b, type))
                           : CombineIntegers(kind, Bitcast<I32>(a), Bitcast<I32>(b), type).any();
    };
    return FromFormula(definition, {IsComparison(kind) ? DataType::kUint8 : type, shape},
                       BroadcastingFormula(kNames[static_cast<int>(kind)], definition, shape, combine));
  };
  return Bind(2, {BroadcastShape, create, std::bind_front(BinaryReference, kind)});
}

BoundOperation Unary(UnaryKind kind) {
  const auto create = [kind](const OperationDef& definition, const Shape&) -> absl::StatusOr<GPUOperation> {
    static constexpr const char* kNames[] = {"abs", "neg", "sign", "sqrt"};
    RUNG_RETURN_IF_ERROR(CheckInputs(
        definition, {{"the operand", kind == UnaryKind::kSqrt ? Accepts::kFloat : Accepts::kAnything}}));
    return FromFormula(
        definition, definition.inputs[0],
        {kNames[static_cast<int>(kind)], {Access::kInPlace}, std::bind_front(ApplyUnary, kind)});
  };
  const auto reference = [kind](const std::vector<HostTensor>& inputs, HostTensor& output) {
    for (int64_t i = 0, count = output.size(); i < count; ++i) {
      IsFloat(output.type())
          ? reference::Write(output, i, UnaryReference(kind, reference::Read(inputs[0], i)))
          : output.SetInt(i, static_cast<int32_t>(UnaryReference<int64_t>(kind, inputs[0].GetInt(i))));
    }
  };
  return Bind(1, {SameShape, create, reference});
}

BoundOperation Cast(DataType type) {
  const auto create = [type](const OperationDef& definition, const Shape& shape) {
    return FromFormula(definition, {type, shape},
                       {"cast", {Access::kInPlace}, [type](Site& site) { return Convert(site, type); }});
  };
  const auto reference = [type](const std::vector<HostTensor>& inputs, HostTensor& output) {
    const bool from_float = IsFloat(inputs[0].type());
    for (int64_t i = 0, count = output.size(); i < count; ++i) {
      const double x = from_float ? double{reference::Read(inputs[0], i)} : inputs[0].GetInt(i);
      if (IsFloat(type)) {
        reference::Write(output, i, static_cast<float>(x));
      } else if (!std::isnan(x)) {
        output.SetInt(
            i, static_cast<int32_t>(from_float ? std::clamp<double>(x, LowestOf(type), HighestOf(type)) : x));
      }
    }
  };
  return Bind(1, {SameShape, create, reference});
}

}  // namespace rung
