#include <rung/tasks/resize.h>

#include <rung/codegen/float_primitives.h>
#include <rung/codegen/integer_primitives.h>
#include <rung/tasks/formula.h>
#include <rung/tasks/reference.h>

#include <algorithm>

namespace rung {
namespace {

constexpr int32_t kOne = 1024;

// Where the outputs along one axis lie in the input.
struct Axis {
  Axis(const ResizeAttributes& attr, int64_t input, int64_t output) : extent(static_cast<int32_t>(input)) {
    const int64_t less = attr.align_corners && output > 1 ? 1 : 0;
    step = static_cast<float>(input - less) / static_cast<float>(output - less);
    half = attr.half_pixel_centers ? 0.5f : 0.0f;
    fixed_step = static_cast<int32_t>((kOne * (input - less) + (output - less) / 2) / (output - less));
    fixed_start = attr.half_pixel_centers ? fixed_step / 2 - kOne / 2 : 0;
  }

  int32_t extent;
  float step;
  float half;
  int32_t fixed_step;
  int32_t fixed_start;
};

// Two neighbours, and the weight of the second. Before the first cell that is negative, and both are that
// cell.
template <typename Index, typename Weight>
struct Taps {
  Index first;
  Index second;
  Weight weight;
};

Taps<I32, F32> FloatTaps(Kernel& k, const std::string& name, const Axis& axis, I32 index) {
  const F32 half = k.Uniform("half", axis.half);
  const F32 position = (ToFloat(index) + half) * k.Uniform(name + "_step", axis.step) - half;
  const I32 first = ToInt(position);
  const F32 weight = position - ToFloat(first);
  return {first, Min(Select(weight > 0.0f, first + 1, first), k.Uniform(name + "_last", axis.extent - 1)),
          weight};
}

Taps<I32, I32> FixedTaps(Kernel& k, const std::string& name, const Axis& axis, I32 index) {
  const I32 position =
      index * k.Uniform(name + "_step", axis.fixed_step) + k.Uniform(name + "_start", axis.fixed_start);
  const I32 first = Max(position >> 10, 0);
  return {first, Min((position + (kOne - 1)) >> 10, k.Uniform(name + "_last", axis.extent - 1)),
          position - first * kOne};
}

U32 ResizePixel(Site& site, const ResizeAttributes& attr, const Shape& input, U32 pixel,
                const Positions& channels) {
  Kernel& k = site.kernel();
  const Divisor across(k, "across", attr.width);
  const Divisor down(k, "down", attr.height);
  const U32 line = across.Quotient(pixel);
  const U32 image = down.Quotient(line);
  const I32 row = Bitcast<I32>(line - image * down.value());
  const I32 column = Bitcast<I32>(pixel - line * across.value());
  const Axis rows(attr, input[1], attr.height);
  const Axis columns(attr, input[2], attr.width);
  const auto at = [&](I32 y, I32 x) {
    const U32 cell =
        (image * k.Size("height", input[1]) + Bitcast<U32>(y)) * k.Size("width", input[2]) + Bitcast<U32>(x);
    return channels.Plus(cell * k.Size("depth", input[3]), input[3]);
  };

  if (attr.type == DataType::kInt8) {
    const Taps<I32, I32> y = FixedTaps(k, "y", rows, row);
    const Taps<I32, I32> x = FixedTaps(k, "x", columns, column);
    const auto blend = [&](I32 level) {
      const I32 left = site.Int(0, at(level, x.first));
      return left * kOne + (site.Int(0, at(level, x.second)) - left) * x.weight;
    };
    const I32 top = blend(y.first);
    const I32 sum = top * kOne + (blend(y.second) - top) * y.weight;
    return Bitcast<U32>((sum + (1 << 19) + (sum >> 31)) >> 20);
  }
  const Taps<I32, F32> y = FloatTaps(k, "y", rows, row);
  const Taps<I32, F32> x = FloatTaps(k, "x", columns, column);
  const auto flush = [&](F32 value) { return IsFloat(attr.type) ? FlushDenormal(value) : value; };
  F32 sum;
  for (int corner = 0; corner < 4; ++corner) {
    const bool is_low = corner % 2 == 1;
    const bool is_right = corner >= 2;
    const Positions where = at(is_low ? y.second : y.first, is_right ? x.second : x.first);
    const F32 value = IsFloat(site.TypeOf(0)) ? site.Float(0, where) : ToFloat(site.Int(0, where));
    const F32 partly = flush(value * (is_low ? y.weight : 1.0f - y.weight));
    const F32 term = flush(partly * (is_right ? x.weight : 1.0f - x.weight));
    sum = corner == 0 ? term : flush(sum + term);
  }
  return IsFloat(attr.type) ? Bitcast<U32>(sum) : Bitcast<U32>(ToInt(sum + 0.5f));
}

Taps<int32_t, float> FloatTapsReference(const Axis& axis, int64_t index) {
  const float position = (static_cast<float>(index) + axis.half) * axis.step - axis.half;
  const float first = std::max(std::floor(position), 0.0f);
  return {static_cast<int32_t>(first), std::min(static_cast<int32_t>(std::ceil(position)), axis.extent - 1),
          position - first};
}

Taps<int32_t, int64_t> FixedTapsReference(const Axis& axis, int64_t index) {
  const auto position = static_cast<int32_t>(index * axis.fixed_step + axis.fixed_start);
  const int32_t first = position / kOne;
  return {first, std::min((position + kOne - 1) / kOne, axis.extent - 1), position - first * kOne};
}

absl::Status CheckSide(const ResizeAttributes& attr, int64_t input, int64_t output) {
  if (input < 1 || output < 1 || std::max(input, output) > kMaxResizedSide)
    return Invalid("a side goes from ", input, " to ", output, "; both must be from 1 to ", kMaxResizedSide);
  const Axis axis(attr, input, output);
  const int32_t last = attr.type == DataType::kInt8 ? FixedTapsReference(axis, output - 1).first
                                                    : FloatTapsReference(axis, output - 1).first;
  if (last < input) return absl::OkStatus();
  return Invalid("from ", input, " to ", output, ", the rounded step leads out of the image");
}

absl::StatusOr<GPUOperation> Create(const ResizeAttributes& attr, const OperationDef& definition,
                                    const Shape& shape) {
  const TensorDef input = definition.inputs[0];
  const bool is_known = attr.type == DataType::kFloat32 || BitsOf(attr.type) == 8;
  if (!is_known ||
      (input.type != attr.type && (input.type != DataType::kFloat32 || attr.type != DataType::kUint8)))
    return Invalid("there is no resize from ", NameOf(input.type), " to ", NameOf(attr.type));
  RUNG_RETURN_IF_ERROR(CheckSide(attr, input.shape[1], attr.height));
  RUNG_RETURN_IF_ERROR(CheckSide(attr, input.shape[2], attr.width));
  const auto body = [=](Site& site) {
    const U32 bits = site.ByRows("pixel", shape[3], [&](U32 pixel, const Positions& channels) {
      return ResizePixel(site, attr, input.shape, pixel, channels);
    });
    return IsFloat(attr.type) ? Bitcast<F32>(bits).any() : Bitcast<I32>(bits).any();
  };
  return FromFormula(
      definition, {attr.type, shape},
      {.name = "resize", .access = {Access::kRepeatedly}, .body = body, .row_width = shape[3]});
}

void Evaluate(const ResizeAttributes& attr, const std::vector<HostTensor>& inputs, HostTensor& output) {
  const HostTensor& input = inputs[0];
  const Shape& in = input.shape();
  const Axis rows(attr, in[1], attr.height);
  const Axis columns(attr, in[2], attr.width);
  for (int64_t i = 0; i < output.size(); ++i) {
    const int64_t column = i / in[3] % attr.width;
    const int64_t line = i / in[3] / attr.width;
    const auto at = [&](int64_t y, int64_t x) {
      return ((line / attr.height * in[1] + y) * in[2] + x) * in[3] + i % in[3];
    };
    if (attr.type == DataType::kInt8) {
      const auto [top, bottom, down] = FixedTapsReference(rows, line % attr.height);
      const auto [left, right, across] = FixedTapsReference(columns, column);
      const int64_t sum = input.GetInt(at(top, left)) * (kOne - down) * (kOne - across) +
                          input.GetInt(at(bottom, left)) * down * (kOne - across) +
                          input.GetInt(at(top, right)) * (kOne - down) * across +
                          input.GetInt(at(bottom, right)) * down * across;
      output.SetInt(i, static_cast<int32_t>(std::lround(static_cast<double>(sum) / (kOne * kOne))));
      continue;
    }
    const auto [top, bottom, down] = FloatTapsReference(rows, line % attr.height);
    const auto [left, right, across] = FloatTapsReference(columns, column);
    const auto term = [&](int64_t from, float y_weight, float x_weight) {
      const float value =
          IsFloat(input.type()) ? reference::Read(input, from) : static_cast<float>(input.GetInt(from));
      return FlushDenormal(FlushDenormal(value * y_weight) * x_weight);
    };
    float sum =
        FlushDenormal(term(at(top, left), 1 - down, 1 - across) + term(at(bottom, left), down, 1 - across));
    sum = FlushDenormal(sum + term(at(top, right), 1 - down, across)) + term(at(bottom, right), down, across);
    if (IsFloat(attr.type)) reference::Write(output, i, sum);
    // NOLINTNEXTLINE(bugprone-incorrect-roundings): the sum with a half is LiteRT's rounding.
    if (!IsFloat(attr.type)) output.SetInt(i, static_cast<int32_t>(sum + 0.5f));
  }
}

}  // namespace

BoundOperation ResizeBilinear(const ResizeAttributes& attr) {
  const auto shape = [attr](const Shapes& inputs) -> absl::StatusOr<PartialShape> {
    if (inputs[0].rank() != 4) return Invalid("the input is ", inputs[0].ToString(), "; it must have 4 axes");
    return PartialShape({inputs[0].dims()[0], attr.height, attr.width, inputs[0].dims()[3]});
  };
  return Bind(1, {shape, std::bind_front(Create, attr), std::bind_front(Evaluate, attr)});
}

}  // namespace rung
