#include <rung/tasks/rescale.h>

#include <rung/codegen/integer_primitives.h>
#include <rung/tasks/formula.h>
#include <rung/tasks/uniform.h>

#include <cmath>

namespace rung {
namespace {

// A product of 2^kSaturatedBits or more is past the end of any 8-bit type, whatever the zero point.
constexpr int kSaturatedBits = 8;

// A float64 factor as (high * 2^32 + low) * 2^(exponent - 64).
std::vector<int32_t> WordsOfFloat64(double factor) {
  int exponent = 0;
  const auto mantissa = static_cast<uint64_t>(std::ldexp(std::frexp(factor, &exponent), 64));
  if (exponent < -31) return {0, 0, 0};
  return {static_cast<int32_t>(mantissa >> 32), static_cast<int32_t>(mantissa),
          std::min(exponent, kSaturatedBits + 1)};
}

std::vector<int32_t> WordsOfFixedPoint(double factor) {
  const FixedPointMultiplier multiplier = QuantizeMultiplier(factor);
  return {multiplier.mantissa, multiplier.exponent};
}

// Exact below 2^kSaturatedBits in size, and at least that beyond.
I32 MultiplyAsFloat64(I32 x, U32 high, U32 low, I32 exponent) {
  // The size moves up until the top word of its 96-bit product has at least 22 bits of fraction.
  const I32 up = Max(exponent + (30 - kSaturatedBits), 0);
  const U32 size = Min(Select(x < 0, 0 - Bitcast<U32>(x), Bitcast<U32>(x)), 0x80000000 >> Bitcast<U32>(up))
                   << Bitcast<U32>(up);
  const U32 middle = size * high + MultiplyHigh(size, low);
  const U32 top = MultiplyHigh(size, high) + Select(middle < size * high, U32(1), U32(0));
  // Rounding to 53 bits reaches top + 1 if what is missing to it, in units of 2^11, is below top's highest
  // bit.
  const U32 missing = ((middle ^ ~0u) << 21) | (((size * low) ^ ~0u) >> 11);
  const Bool carries = middle >= ~0u << 11 && missing < top && missing < (missing ^ top);
  const U32 halves = (top + Select(carries, U32(1), U32(0))) >> Bitcast<U32>(up - exponent - 1);
  const I32 rounded = Bitcast<I32>((halves + 1) >> 1);
  return Select(x < 0, -rounded, rounded);
}

// MultiplyRoundingTwice for an x that has two bits to spare even after its shift up. The product's high half
// then holds the bit that decides the first rounding, and both roundings take one sum.
I32 MultiplySmall(I32 x, I32 mantissa, I32 exponent) {
  const I32 down = Max(-exponent, 0);
  const I32 halves = MultiplyHigh(x << (exponent + down + 2), mantissa);
  return (halves + ((1 << down) | 1) + ((x >> 31) & -2 * Min(down, 1))) >> (down + 1);
}

bool HasBitsToSpare(double greatest, int32_t exponent) {
  return exponent > -29 && std::ldexp(greatest, std::max(exponent, 0)) < 0x1p29;
}

absl::StatusOr<GPUOperation> CreateRescale(const RescaleAttributes& attr, const OperationDef& definition,
                                           const Shape& shape) {
  RUNG_RETURN_IF_ERROR(CheckInputs(definition, {{"the sums", Accepts::kInt32}}));
  if (BitsOf(attr.type) != 8)
    return Invalid("the result is ", NameOf(attr.type), "; it must be int8 or uint8");
  for (const int32_t level : {attr.zero_point, attr.lowest, attr.highest}) {
    if (level < LowestOf(attr.type) || level > HighestOf(attr.type))
      return Invalid(level, " does not fit ", NameOf(attr.type));
  }
  const bool rounds_twice = attr.rounding == RescaleAttributes::Rounding::kTwice;
  std::vector<std::vector<int32_t>> columns(rounds_twice ? 2 : 3);
  bool is_small = rounds_twice;
  for (const double factor : attr.factors) {
    if (!(factor >= 0 && std::isfinite(factor)))
      return Invalid("a factor is ", factor, "; it must be finite and not negative");
    const std::vector<int32_t> words = rounds_twice ? WordsOfFixedPoint(factor) : WordsOfFloat64(factor);
    is_small = is_small && HasBitsToSpare(attr.greatest_sum, words.back());
    for (size_t i = 0; i < words.size(); ++i) columns[i].push_back(words[i]);
  }
  Formula formula = {.name = "rescale", .access = {Access::kInPlace}};
  std::vector<Reading> words;
  for (const std::vector<int32_t>& column : columns) {
    RUNG_ASSIGN_OR_RETURN(
        const HostTensor table,
        HostTensor::FromInts(column.size() == 1 ? std::vector<int64_t>() : std::vector{std::ssize(column)},
                             column));
    words.push_back(formula.ReadTable(table, Strides::Broadcast(table.shape(), shape)));
  }
  formula.body = [words, rounds_twice, is_small, zero_point = attr.zero_point, lowest = attr.lowest,
                  highest = attr.highest](Site& site) {
    Kernel& k = site.kernel();
    const I32 x = site.Int(0);
    std::vector<U32> factor(words.size());
    for (size_t i = 0; i < words.size(); ++i) factor[i] = words[i](site);
    const I32 exponent = Bitcast<I32>(factor.back());
    if (is_small) {
      const I32 level =
          MultiplySmall(x, Bitcast<I32>(factor[0]), exponent) + k.Uniform("zero_point", zero_point);
      return ClampTo(k, level, {lowest, highest}).any();
    }
    const I32 scaled = rounds_twice ? MultiplyRoundingTwice(x, Bitcast<I32>(factor[0]), exponent)
                                    : MultiplyAsFloat64(x, factor[0], factor[1], exponent);
    const I32 capped = Min(scaled, k.Uniform("highest", highest - zero_point));
    return (Max(capped, k.Uniform("lowest", lowest - zero_point)) + k.Uniform("zero_point", zero_point))
        .any();
  };
  return FromFormula(definition, {attr.type, shape}, std::move(formula));
}

void RescaleReference(const RescaleAttributes& attr, const std::vector<HostTensor>& inputs,
                      HostTensor& output) {
  const int64_t channels = std::ssize(attr.factors);
  for (int64_t channel = 0; channel < channels; ++channel) {
    const double factor = attr.factors[channel];
    const FixedPointMultiplier multiplier = QuantizeMultiplier(factor);
    for (int64_t i = channel, count = output.size(); i < count; i += channels) {
      const int32_t x = inputs[0].GetInt(i);
      const double scaled = attr.rounding == RescaleAttributes::Rounding::kTwice
                                ? reference::MultiplyRoundingTwice(x, multiplier)
                                : std::round(x * factor);
      output.SetInt(i, static_cast<int32_t>(std::max<double>(
                           std::min<double>(scaled + attr.zero_point, attr.highest), attr.lowest)));
    }
  }
}

}  // namespace

I32 MultiplyRoundingTwice(I32 x, I32 mantissa, I32 exponent) {
  const U32 raised = Bitcast<U32>(x) << Bitcast<U32>(Max(exponent, 0));
  const U32 last_bits = (((raised * Bitcast<U32>(mantissa)) >> 30) + 1) >> 1;
  const I32 product =
      Bitcast<I32>((Bitcast<U32>(MultiplyHigh(Bitcast<I32>(raised), mantissa)) << 1) + last_bits);
  const U32 down = Bitcast<U32>(Max(-exponent, 0));
  const U32 half = (1 << down) >> 1;
  // Rounding the size, which has a bit to spare, takes ties away from zero.
  const I32 size = Bitcast<I32>((Bitcast<U32>(Max(product, -product)) + half) >> down);
  return Select(product < 0, -size, size);
}

I32 MultiplyRoundingTwice(const std::string& name, I32 x, FixedPointMultiplier by, double greatest) {
  const I32 mantissa = x.kernel().Uniform(name + "_mantissa", by.mantissa);
  const I32 exponent = x.kernel().Uniform(name + "_exponent", by.exponent);
  return HasBitsToSpare(greatest, by.exponent) ? MultiplySmall(x, mantissa, exponent)
                                               : MultiplyRoundingTwice(x, mantissa, exponent);
}

int32_t reference::MultiplyRoundingTwice(int32_t x, FixedPointMultiplier multiplier) {
  const int64_t raised = static_cast<int32_t>(static_cast<uint32_t>(x) << std::max(multiplier.exponent, 0));
  const int64_t product = (raised * multiplier.mantissa + (1 << 30)) >> 31;
  return static_cast<int32_t>(
      std::llround(std::ldexp(static_cast<double>(product), std::min(multiplier.exponent, 0))));
}

BoundOperation Rescale(const RescaleAttributes& attr) {
  const auto shape = [count =
                          std::ssize(attr.factors)](const Shapes& inputs) -> absl::StatusOr<PartialShape> {
    if (count == 1 || (inputs[0].rank() > 0 && inputs[0].dims().back() == count)) return inputs[0];
    return Invalid("there are ", count, " factors for the last axis of ", inputs[0].ToString());
  };
  return Bind(1, {shape, std::bind_front(CreateRescale, attr), std::bind_front(RescaleReference, attr)});
}

}  // namespace rung
