#include <rung/tasks/pool.h>

#include <rung/codegen/division.h>
#include <rung/codegen/float_primitives.h>
#include <rung/codegen/integer_primitives.h>
#include <rung/tasks/arithmetic.h>
#include <rung/tasks/reduce.h>
#include <rung/tasks/reference.h>

#include <algorithm>
#include <cfloat>

namespace rung {
namespace {

// sum / count, with halves away from zero, given a way to divide by `count`.
I32 RoundedQuotient(I32 sum, U32 count, const std::function<U32(U32)>& divide) {
  const I32 magnitude = Bitcast<I32>(divide(Bitcast<U32>(Max(sum, -sum)) + (count >> 1)));
  return Select(sum < 0, -magnitude, magnitude);
}

// n / count, for a quotient of 8 bits. Few devices divide vectors of integers, and a float is near enough.
U32 SmallQuotient(U32 n, U32 count) {
  const F32 inverse = DivideApproximate(n.kernel().Uniform("one", 1.0f), ToFloat(Bitcast<I32>(count)));
  const U32 nearest = Bitcast<U32>(ToInt(ToFloat(Bitcast<I32>(n)) * inverse + 0.5f));
  return Select(nearest * count > n, nearest - 1, nearest);
}

// The part of a window that lies inside the image.
struct Cells {
  U32 first;
  U32 count;
  // `count`, or where lanes differ in that, the most that it can be.
  U32 turns;
};

Cells CellsOf(Kernel& k, const std::string& name, const PoolWindow& window, int64_t extent, U32 index) {
  const U32 start = index * k.Size(name + "_stride", window.stride);
  const U32 before = k.Size(name + "_before", window.before);
  const U32 first = Max(start, before) - before;
  const U32 count = Min(start + k.Size(name + "_size", window.size) - before, k.Size(name, extent)) - first;
  return {first, count, index.lanes() == 1 ? count : k.Size(name + "_turns", std::min(window.size, extent))};
}

U32 PoolPixel(Site& site, const PoolAttributes& attr, const Shape& input, U32 pixel,
              const Positions& channels) {
  Kernel& k = site.kernel();
  const bool is_float = IsFloat(site.TypeOf(0));
  const Divisor across(k, "across", attr.columns.count);
  const Divisor down(k, "down", attr.rows.count);
  const U32 line = across.Quotient(pixel);
  const U32 image = down.Quotient(line);
  const Cells rows = CellsOf(k, "height", attr.rows, input[1], line - image * down.value());
  const Cells columns = CellsOf(k, "width", attr.columns, input[2], pixel - line * across.value());

  // A small window is unrolled, unless each lane has its own.
  const bool is_small =
      std::max(attr.rows.size, attr.columns.size) <= 3 && pixel.lanes() == 1 && channels.run > 1;
  const uint32_t least = is_float ? std::bit_cast<uint32_t>(-FLT_MAX) : 0x80000000;
  const Variable<uint32_t> total = k.Declare(U32(attr.is_average ? 0 : least).Broadcast(site.at().lanes()));
  const auto fold = [&](U32 so_far, U32 bits) {
    if (!is_float)
      return attr.is_average ? so_far + bits : Bitcast<U32>(Max(Bitcast<I32>(so_far), Bitcast<I32>(bits)));
    const F32 x = FlushDenormal(Bitcast<F32>(bits));
    return Bitcast<U32>(attr.is_average ? FlushDenormal(Bitcast<F32>(so_far) + x)
                                        : MaxIgnoringNan(Bitcast<F32>(so_far), x));
  };
  const auto for_each = [&](const Cells& cells, const PoolWindow& window,
                            const std::function<void(U32)>& body) {
    if (!is_small) return k.For(0, cells.turns, 1, body);
    for (int i = 0; i < window.size; ++i) body(k.Constant(U32(i)));
  };
  for_each(rows, attr.rows, [&](U32 y) {
    const U32 row = image * k.Size("height", input[1]) + rows.first + Min(y, rows.count - 1);
    for_each(columns, attr.columns, [&](U32 x) {
      const U32 cell = row * k.Size("width", input[2]) + columns.first + Min(x, columns.count - 1);
      const U32 next =
          fold(total.Get(), site.Bits(0, channels.Plus(cell * k.Size("depth", input[3]), input[3])));
      // A cell that comes again harms only a sum.
      const bool may_repeat = attr.is_average && (is_small || pixel.lanes() > 1);
      total.Set(may_repeat ? Select(y < rows.count && x < columns.count, next, total.Get()) : next);
    });
  });
  if (!attr.is_average) return total.Get();
  const U32 count = rows.count * columns.count;
  if (is_float) return Bitcast<U32>(DivideExact(Bitcast<F32>(total.Get()), ToFloat(Bitcast<I32>(count))));
  return Bitcast<U32>(
      RoundedQuotient(Bitcast<I32>(total.Get()), count, [&](U32 n) { return SmallQuotient(n, count); }));
}

absl::Status CheckWindow(const PoolWindow& window, int64_t extent) {
  if (window.size < 1 || window.stride < 1 || window.count < 1 || window.before < 0 ||
      window.before >= window.size || std::max({window.size, window.stride, window.count}) > INT32_MAX ||
      (window.count - 1) * window.stride - window.before >= extent)
    return Invalid("a window has no cell inside the image");
  return absl::OkStatus();
}

absl::StatusOr<GPUOperation> Create(const PoolAttributes& attr, const OperationDef& definition,
                                    const Shape& shape) {
  const TensorDef input = definition.inputs[0];
  if (input.type != DataType::kFloat32)
    RUNG_RETURN_IF_ERROR(CheckInputs(definition, {{"input", Accepts::kByte}}));
  RUNG_RETURN_IF_ERROR(CheckWindow(attr.rows, input.shape[1]));
  RUNG_RETURN_IF_ERROR(CheckWindow(attr.columns, input.shape[2]));
  if (std::min(attr.rows.size, input.shape[1]) * std::min(attr.columns.size, input.shape[2]) > kMaxLoopLength)
    return OverLimit("a window covers more than ", kMaxLoopLength, " cells");
  const auto body = [=](Site& site) {
    const U32 bits = site.ByRows("pixel", shape[3], [&](U32 pixel, const Positions& channels) {
      return PoolPixel(site, attr, input.shape, pixel, channels);
    });
    return IsFloat(input.type) ? Bitcast<F32>(bits).any() : Bitcast<I32>(bits).any();
  };
  return FromFormula(definition, {input.type, shape},
                     {.name = "pool",
                      .access = {Access::kRepeatedly},
                      .body = body,
                      .row_width = shape[3],
                      .jumps = true,
                      .has_long_loop = true});
}

int32_t RoundedAverage(double sum, int64_t count) {
  return static_cast<int32_t>(std::lround(sum / static_cast<double>(count)));
}

void Evaluate(const PoolAttributes& attr, const std::vector<HostTensor>& inputs, HostTensor& output) {
  const Shape& in = inputs[0].shape();
  const Shape& out = output.shape();
  const bool is_float = IsFloat(output.type());
  for (int64_t i = 0; i < output.size(); ++i) {
    const int64_t pixel = i / out[3];
    const int64_t top = pixel / out[2] % out[1] * attr.rows.stride - attr.rows.before;
    const int64_t left = pixel % out[2] * attr.columns.stride - attr.columns.before;
    // Sums of bytes stay below 2^24, so a float holds them too.
    float total = attr.is_average ? 0 : -FLT_MAX;
    int64_t count = 0;
    for (int64_t y = std::max<int64_t>(top, 0); y < std::min(top + attr.rows.size, in[1]); ++y) {
      for (int64_t x = std::max<int64_t>(left, 0); x < std::min(left + attr.columns.size, in[2]);
           ++x, ++count) {
        const int64_t from = ((pixel / out[2] / out[1] * in[1] + y) * in[2] + x) * in[3] + i % out[3];
        const float value =
            is_float ? reference::Read(inputs[0], from) : static_cast<float>(inputs[0].GetInt(from));
        total = attr.is_average ? FlushDenormal(total + value) : std::max(total, value);
      }
    }
    if (!attr.is_average) count = 1;
    if (is_float) reference::Write(output, i, total / static_cast<float>(count));
    if (!is_float) output.SetInt(i, RoundedAverage(total, count));
  }
}

}  // namespace

BoundOperation Pool(const PoolAttributes& attr) {
  const auto shape = [attr](const Shapes& inputs) -> absl::StatusOr<PartialShape> {
    if (inputs[0].rank() != 4) return Invalid("the input is ", inputs[0].ToString(), "; it must have 4 axes");
    return PartialShape({inputs[0].dims()[0], attr.rows.count, attr.columns.count, inputs[0].dims()[3]});
  };
  return Bind(1, {shape, std::bind_front(Create, attr), std::bind_front(Evaluate, attr)});
}

BoundOperation AverageOfSum(int32_t count, DataType output) {
  const auto body = [count](Site& site) {
    const Divisor divisor(site.kernel(), "count", count);
    return RoundedQuotient(site.Int(0), divisor.value(), [&](U32 n) { return divisor.Quotient(n); }).any();
  };
  const auto create = [=](const OperationDef& definition,
                          const Shape& shape) -> absl::StatusOr<GPUOperation> {
    RUNG_RETURN_IF_ERROR(CheckInputs(definition, {{"sum", Accepts::kInt32}}));
    if (count < 1 || count > INT32_MAX / 256) return OverLimit("an average of ", count, " values");
    return FromFormula(definition, {output, shape}, {"average", {Access::kInPlace}, body});
  };
  const auto evaluate = [count](const std::vector<HostTensor>& inputs, HostTensor& result) {
    for (int64_t i = 0; i < result.size(); ++i) result.SetInt(i, RoundedAverage(inputs[0].GetInt(i), count));
  };
  return Bind(1, {SameShape, create, evaluate});
}

}  // namespace rung
