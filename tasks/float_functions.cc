#include <rung/tasks/float_functions.h>

#include <rung/codegen/division.h>
#include <rung/codegen/float_primitives.h>
#include <rung/tasks/arithmetic.h>
#include <rung/tasks/reference.h>

#include <algorithm>
#include <cfloat>
#include <numbers>

namespace rung {
namespace {

using Kind = FloatFunctionKind;

constexpr double kRootOfTwoOverPi = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
constexpr double kGeluCubic = 0.044715;

// The coefficients go from the highest power down.
F32 Polynomial(F32 x, std::initializer_list<float> coefficients) {
  F32 sum = *coefficients.begin();
  for (const float* next = coefficients.begin() + 1; next != coefficients.end(); ++next)
    sum = sum * x + *next;
  return sum;
}

F32 PowerOfTwo(I32 exponent) { return Bitcast<F32>((exponent + 127) << 23); }
F32 Inverse(F32 x) { return DivideExact(x.kernel().Uniform("one", 1.0f), x); }
F32 Logistic(F32 x) { return Inverse(Exp(-x) + 1.0f); }

F32 Tanh(F32 x) {
  const F32 square = x * x;
  const F32 series = Polynomial(
      square, {21844.0f / 6081075, -1382.0f / 155925, 62.0f / 2835, -17.0f / 315, 2.0f / 15, -1.0f / 3});
  const F32 magnitude = 1.0f - 2.0f * Inverse(Exp(2.0f * Abs(x)) + 1.0f);
  return Select(Abs(x) < 0.4f, x + x * (series * square), Select(x < 0.0f, -magnitude, magnitude));
}

// The normal distribution's tail is from formula 7.1.26 of Abramowitz and Stegun.
F32 Gelu(F32 x) {
  const F32 t = Inverse(1.0f + Abs(x) * static_cast<float>(0.3275911 / std::numbers::sqrt2));
  const F32 sum = Polynomial(t, {1.061405429f, -1.453152027f, 1.421413741f, -0.284496736f, 0.254829592f});
  const F32 tail = FlushDenormal(0.5f * t * sum * Exp(-0.5f * x * x));
  return x * Select(x < 0.0f, tail, 1.0f - tail);
}

F32 Evaluate(Kind kind, F32 x) {
  if (kind == Kind::kExp) return Exp(x);
  if (kind == Kind::kLogistic) return Logistic(x);
  if (kind == Kind::kTanh) return Tanh(x);
  if (kind == Kind::kGelu) return Gelu(x);
  return x * Logistic(static_cast<float>(2 * kRootOfTwoOverPi) *
                      (x + static_cast<float>(kGeluCubic) * x * x * x));
}

double TrueValue(Kind kind, double x) {
  if (kind == Kind::kExp) return std::exp(x);
  if (kind == Kind::kLogistic) return 1 / (1 + std::exp(-x));
  if (kind == Kind::kTanh) return std::tanh(x);
  if (kind == Kind::kGelu) return x / 2 * std::erfc(-x / std::numbers::sqrt2);
  return x / 2 * (1 + std::tanh(kRootOfTwoOverPi * (x + kGeluCubic * x * x * x)));
}

I32 ExponentOf(F32 x) { return (Bitcast<I32>(x) >> 23) & 255; }

F32 FloorOfQuotient(F32 a, F32 b) {
  const F32 rounded = DivideExact(a, b);
  const F32 floor = Floor(rounded);
  // Only a quotient that was rounded to an integer can be too high. Its remainder is small, so it may wrap.
  const Bool is_suspect = !IsNan(rounded) && floor == rounded && Abs(rounded) < 0x1p24f &&
                          ExponentOf(a) != 0 && ExponentOf(b) != 255;
  const U32 count = Bitcast<U32>(ToInt(Select(is_suspect, Abs(rounded), 0.0f)));
  const U32 shift = Bitcast<U32>(Clamp(ExponentOf(a) - ExponentOf(b) + 1, 0, 31));
  const I32 remainder =
      Bitcast<I32>((Bitcast<U32>(SignificandOf(a)) << shift) - 2 * count * Bitcast<U32>(SignificandOf(b)));
  const Bool is_negative = (Bitcast<I32>(a) ^ Bitcast<I32>(b)) < 0;
  return Select(is_suspect && Select(is_negative, -remainder, remainder) < 0, floor - 1.0f, floor);
}

}  // namespace

F32 Exp(F32 x) {
  const F32 bounded = ClampNanToMin(x, -100.0f, 100.0f);
  const F32 n = RoundHalfEven(bounded * std::numbers::log2e_v<float>);
  // The first part of ln 2 is so short that its product is exact.
  const F32 r = bounded - n * 0.693359375f + n * 2.12194440e-4f;
  const F32 series = Polynomial(r, {1.0f / 5040, 1.0f / 720, 1.0f / 120, 1.0f / 24, 1.0f / 6, 0.5f});
  const I32 half = ToInt(n) >> 1;
  return Select(IsNan(x), x, (series * r * r + r + 1.0f) * PowerOfTwo(half) * PowerOfTwo(ToInt(n) - half));
}

BoundOperation FloatFunction(FloatFunctionKind kind) {
  const auto create = [kind](const OperationDef& definition,
                             const Shape& shape) -> absl::StatusOr<GPUOperation> {
    RUNG_RETURN_IF_ERROR(CheckInputs(definition, {{"input", Accepts::kFloat32}}));
    return FromFormula(definition, {DataType::kFloat32, shape},
                       {"float_function", {Access::kInPlace}, [kind](Site& site) {
                          return Evaluate(kind, site.Float(0)).any();
                        }});
  };
  const auto evaluate = [kind](const std::vector<HostTensor>& inputs, HostTensor& output) {
    for (int64_t i = 0; i < output.size(); ++i)
      reference::Write(output, i, static_cast<float>(TrueValue(kind, reference::Read(inputs[0], i))));
  };
  const auto bound = [kind](const std::vector<HostTensor>& inputs, HostTensor& bounds) {
    for (int64_t i = 0; i < bounds.size(); ++i) {
      const double x = reference::Read(inputs[0], i);
      const double size = std::abs(kind >= Kind::kGelu ? x : TrueValue(kind, x));
      bounds.SetFloat(i, static_cast<float>(size * 0x1p-20 + FLT_MIN));
    }
  };
  return Bind(1, {SameShape, create, evaluate, bound});
}

BoundOperation ClampTo(double low, double high) {
  const auto as_int = [](double bound) {
    return static_cast<int32_t>(std::clamp<double>(bound, INT32_MIN, INT32_MAX));
  };
  const auto body = [=](Site& site) {
    Kernel& k = site.kernel();
    if (!IsFloat(site.TypeOf(0)))
      return Clamp(site.Int(0), k.Uniform("low", as_int(low)), k.Uniform("high", as_int(high))).any();
    const F32 x = site.Float(0);
    const F32 least = k.Uniform("low", static_cast<float>(low));
    return ClampKeepingNan(x, least, k.Uniform("high", static_cast<float>(high))).any();
  };
  const auto create = [=](const OperationDef& definition, const Shape&) {
    return FromFormula(definition, definition.inputs[0], {"clamp", {Access::kInPlace}, body});
  };
  const auto evaluate = [=](const std::vector<HostTensor>& inputs, HostTensor& output) {
    for (int64_t i = 0; i < output.size(); ++i) {
      if (IsFloat(output.type())) {
        reference::Write(output, i,
                         reference::Clamp(reference::Read(inputs[0], i), static_cast<float>(low),
                                          static_cast<float>(high)));
      } else {
        output.SetInt(i, std::clamp(inputs[0].GetInt(i), as_int(low), as_int(high)));
      }
    }
  };
  return Bind(1, {SameShape, create, evaluate});
}

BoundOperation FloorOfQuotient() {
  const auto create = [](const OperationDef& definition, const Shape& shape) -> absl::StatusOr<GPUOperation> {
    RUNG_RETURN_IF_ERROR(
        CheckInputs(definition, {{"dividend", Accepts::kFloat32}, {"divisor", Accepts::kFloat32}}));
    return FromFormula(definition, {DataType::kFloat32, shape},
                       BroadcastingFormula("floor_of_quotient", definition, shape, [](Site&, U32 a, U32 b) {
                         const F32 dividend = FlushDenormal(Bitcast<F32>(a));
                         return FloorOfQuotient(dividend, FlushDenormal(Bitcast<F32>(b))).any();
                       }));
  };
  const auto evaluate = [](const std::vector<HostTensor>& inputs, HostTensor& output) {
    const Strides first = Strides::Broadcast(inputs[0].shape(), output.shape());
    const Strides second = Strides::Broadcast(inputs[1].shape(), output.shape());
    for (int64_t i = 0; i < output.size(); ++i) {
      const float a = reference::Read(inputs[0], first.Locate(i));
      const float b = reference::Read(inputs[1], second.Locate(i));
      reference::Write(
          output, i,
          std::abs(a / b) < 0x1p24f ? static_cast<float>(std::floor(static_cast<double>(a) / b)) : a / b);
    }
  };
  return Bind(2, {BroadcastShape, create, evaluate});
}

}  // namespace rung
