#include <rung/tasks/batch_product.h>

#include <rung/tasks/arithmetic.h>
#include <rung/tasks/batch_product_kernel.h>
#include <rung/tasks/evaluator.h>
#include <rung/tasks/product_launch.h>
#include <rung/tasks/reduce.h>
#include <rung/tasks/reference.h>

#include <numeric>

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
  if (!is_float && depth % 4 != 0)
    return Invalid("sums of bytes have ", depth, " terms, not a multiple of 4");
  const TensorDef left = definition.inputs[0];
  const TensorDef right = definition.inputs[1];
  const TensorDef sums = {is_float ? DataType::kFloat32 : DataType::kInt32, shape};
  RUNG_RETURN_IF_ERROR(CheckElementCount(sums));
  const BatchProductSpec spec = {
      attr, left, right, shape, StartsIn(left.shape, shape, false), StartsIn(right.shape, shape, true)};
  const ProductSize size = {shape.elements() / std::max<int64_t>(width, 1), is_float ? depth : depth / 4,
                            width};
  return TakingEpilogues(
      {.name = "batch_product",
       .definition = definition,
       .outputs = {sums},
       .launches = [size, sums_floats = IsFloat(left.type)](
                       const DeviceInfo& device) { return WindowLaunches(device, size, sums_floats); },
       .least_bytes = left.bytes() + right.bytes() + sums.bytes(),
       .operations = 2 * shape.elements() * depth},
      std::bind_front(PlanBatchProduct, spec), 2, static_cast<int>(32 / std::gcd<int64_t>(width, 8)));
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
