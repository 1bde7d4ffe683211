#include <rung/tasks/batch_product.h>

#include <rung/codegen/float_primitives.h>
#include <rung/tasks/arithmetic.h>
#include <rung/tasks/reduce.h>
#include <rung/tasks/reference.h>

namespace rung {
namespace {

absl::StatusOr<PartialShape> ShapeOf(const Shapes& inputs) {
  std::vector<int64_t> left = inputs[0].dims();
  std::vector<int64_t> right = inputs[1].dims();
  if (left.size() < 2 || right.size() < 2) return Invalid("each input needs at least two axes");
  if (!PartialShape({left.back()}).Merge(PartialShape({right.end()[-2]})))
    return Invalid(inputs[0].ToString(), " cannot be multiplied by ", inputs[1].ToString());
  left.back() = 1;
  right.end()[-2] = 1;
  return BroadcastShape({PartialShape(left), PartialShape(right)});
}

// From a row of the output to the start of its row on the left, or of its matrix on the right.
Strides StartsIn(const Shape& input, const Shape& output, bool is_right) {
  const Strides dense = Strides::Dense(input);
  Strides starts = {{output.dims().begin(), output.dims().end() - 1},
                    std::vector<int64_t>(output.rank() - 1)};
  for (int axis = 0; axis < input.rank() - (is_right ? 2 : 1); ++axis) {
    if (input[axis] > 1) starts.steps[output.rank() - input.rank() + axis] = dense.steps[axis];
  }
  return starts.Merged();
}

absl::StatusOr<GPUOperation> Create(const BatchProductAttributes& attr, const OperationDef& definition,
                                    const Shape& shape) {
  const bool is_float = IsFloat(definition.inputs[0].type);
  const Accepts types = is_float ? Accepts::kFloat32 : Accepts::kByte;
  RUNG_RETURN_IF_ERROR(CheckInputs(definition, {{"the left input", types}, {"the right input", types}}));
  const int64_t depth = definition.inputs[0].shape.dims().back();
  const int64_t width = shape.dims().back();
  if (depth > kMaxLoopLength) return OverLimit("the sums have ", depth, " terms, over ", kMaxLoopLength);
  const Strides left = StartsIn(definition.inputs[0].shape, shape, false);
  const Strides right = StartsIn(definition.inputs[1].shape, shape, true);
  const auto body = [=](Site& site) {
    Kernel& k = site.kernel();
    const U32 bits = site.ByRows("row", width, [&](U32 row, const Positions& columns) {
      const U32 left_start = left.Locate(k, "left", row, static_cast<int>(left.dims.size()));
      const U32 right_start = right.Locate(k, "right", row, static_cast<int>(right.dims.size()));
      const Variable<uint32_t> sum = k.Declare(U32(0).Broadcast(site.at().lanes()));
      k.For(0, k.Size("depth", depth), 1, [&](U32 term) {
        const Positions on_left = {left_start + term};
        const Positions on_right = columns.Plus(right_start + term * k.Size("width", width), width);
        if (is_float) {
          const F32 a = site.Float(0, on_left);
          sum.Set(Bitcast<U32>(
              FlushDenormal(Bitcast<F32>(sum.Get()) + FlushDenormal(a * site.Float(1, on_right)))));
        } else {
          const I32 a = site.Int(0, on_left) - k.Uniform("left_zero_point", attr.left_zero_point);
          const I32 b = site.Int(1, on_right) - k.Uniform("right_zero_point", attr.right_zero_point);
          sum.Set(sum.Get() + Bitcast<U32>(a * b));
        }
      });
      return sum.Get();
    });
    return is_float ? Bitcast<F32>(bits).any() : Bitcast<I32>(bits).any();
  };
  return FromFormula(definition, {is_float ? DataType::kFloat32 : DataType::kInt32, shape},
                     {.name = "batch_product",
                      .access = {Access::kStored, Access::kStored},
                      .body = body,
                      .row_width = width,
                      .has_long_loop = true});
}

void Evaluate(const BatchProductAttributes& attr, const std::vector<HostTensor>& inputs, HostTensor& output) {
  const int64_t depth = inputs[0].shape().dims().back();
  const int64_t width = output.shape().dims().back();
  const Strides left = StartsIn(inputs[0].shape(), output.shape(), false);
  const Strides right = StartsIn(inputs[1].shape(), output.shape(), true);
  for (int64_t i = 0; i < output.size(); ++i) {
    const int64_t a = left.Locate(i / width);
    const int64_t b = right.Locate(i / width) + i % width;
    if (IsFloat(output.type())) {
      float sum = 0;
      for (int64_t term = 0; term < depth; ++term)
        sum = FlushDenormal(sum + FlushDenormal(reference::Read(inputs[0], a + term) *
                                                reference::Read(inputs[1], b + term * width)));
      reference::Write(output, i, sum);
    } else {
      int32_t sum = 0;
      for (int64_t term = 0; term < depth; ++term)
        sum += (inputs[0].GetInt(a + term) - attr.left_zero_point) *
               (inputs[1].GetInt(b + term * width) - attr.right_zero_point);
      output.SetInt(i, sum);
    }
  }
}

}  // namespace

BoundOperation BatchProduct(const BatchProductAttributes& attr) {
  return Bind(2, {ShapeOf, std::bind_front(Create, attr), std::bind_front(Evaluate, attr)});
}

}  // namespace rung
