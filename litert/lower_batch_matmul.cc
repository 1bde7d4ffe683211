#include <rung/litert/dynamic_range.h>
#include <rung/litert/layers.h>
#include <rung/tasks/batch_product.h>

#include <numeric>
#include <utility>

namespace rung::litert {
namespace {

using enum ElementType;

Source Matrices(const Node& node, int input, bool is_adjoint) {
  if (!is_adjoint) return node.Read(input);
  std::vector<int64_t> order(node.input(input).shape.rank());
  std::iota(order.begin(), order.end(), 0);
  std::swap(order.back(), order.end()[-2]);
  return node.builder().Transpose(node.Read(input), order);
}

// Bytes are multiplied four at a time, so K is padded with the zero points.
LayerOr SumsOfBytes(const Node& node, const Source& left, const Source& right,
                    const BatchProductAttributes& attr = {}) {
  const NetworkBuilder& b = node.builder();
  const auto padded = [&](const Source& matrices, int from_last, int32_t zero_point) -> LayerOr {
    RUNG_ASSIGN_OR_RETURN(const rung::Tensor* tensor, b.TensorOf(matrices));
    const std::vector<int64_t> before(tensor->shape.rank());
    std::vector<int64_t> after = before;
    after.end()[-from_last] = -tensor->shape.dims().end()[-from_last] & 3;
    return b.Pad(tensor, before, after, zero_point);
  };
  return b.Apply("BatchProduct", BatchProduct(attr),
                 {padded(left, 1, attr.left_zero_point), padded(right, 2, attr.right_zero_point)});
}

// Each row on the left is quantized on its own, and the sums are scaled back.
LayerOr HybridProduct(const Node& node, const Source& left, const Source& right) {
  RUNG_RETURN_IF_ERROR(node.RequireInexact());
  RUNG_ASSIGN_OR_RETURN(const Affine weights, AffineOf(node.input(1)));
  if (weights.zero_point != 0) return Invalid("the int8 weights have a zero point");
  const Shape& output = node.output().shape;
  if (output.rank() > 4 || (output.rank() == 4 && output[0] > 1 && output[1] > 1))
    return Invalid("with several batch axes, LiteRT's reference kernel mixes up the scales of the rows");
  const NetworkBuilder& b = node.builder();
  RUNG_ASSIGN_OR_RETURN(const rung::Tensor* rows, b.TensorOf(left));
  std::vector<int64_t> per_row = rows->shape.dims();
  const int64_t depth = std::exchange(per_row.back(), 1);
  RUNG_ASSIGN_OR_RETURN(const DynamicRange range,
                        FindDynamicRange(node, rows, node.input(0).shape.elements() / depth, depth,
                                         node.options().asymmetric_quantize_inputs));
  LayerOr sums = SumsOfBytes(node, Quantized(node, rows, range, per_row), right);
  if (range.zero_point) {
    const LayerOr ones = b.BroadcastTo(HostTensor::FromInts({}, {1}, DataType::kInt8), {1, depth});
    const LayerOr column_sums = SumsOfBytes(node, ones, right);
    sums = b.Sub(sums, b.Mul(b.Reshape(*range.zero_point, per_row), column_sums));
  }
  const LayerOr scales = b.Mul(b.Reshape(range.scale, per_row), double{weights.scale});
  return b.Mul(b.Cast(sums, DataType::kFloat32), scales);
}

absl::Status LowerBatchMatmul(const Node& node) {
  const bool is_hybrid = node.input(0).type == kFloat32 && node.input(1).type == kInt8;
  RUNG_RETURN_IF_ERROR(CheckOneTypeOf(node, {kFloat32, kInt8}, is_hybrid ? 1 : 2));
  for (const int i : {0, 1}) RUNG_RETURN_IF_ERROR(CheckRank("an input", node.input(i), 2, 5));
  const NetworkBuilder& b = node.builder();
  const std::vector<Source> operands = {Matrices(node, 0, node.options().adjoint_x),
                                        Matrices(node, 1, node.options().adjoint_y)};
  if (is_hybrid) return node.SetResult(HybridProduct(node, operands[0], operands[1]));
  if (node.output().type == kFloat32)
    return node.SetResult(b.Apply("BatchProduct", BatchProduct(), operands));
  RUNG_ASSIGN_OR_RETURN(const Affine left, AffineOf(node.input(0)));
  RUNG_ASSIGN_OR_RETURN(const Affine right, AffineOf(node.input(1)));
  RUNG_ASSIGN_OR_RETURN(const Affine output, AffineOf(node.output()));
  RUNG_ASSIGN_OR_RETURN(const FixedPointMultiplier multiplier,
                        MultiplierOf(static_cast<double>(left.scale * right.scale) / output.scale));
  const LayerOr sums = SumsOfBytes(node, operands[0], operands[1], {left.zero_point, right.zero_point});
  return node.SetResult(
      b.Apply("RescaleSum", RescaleSum(0, multiplier, output.zero_point, DataType::kInt8), {sums}));
}

constexpr Rule kRules[] = {{BuiltinCode::kBatchMatmul, LowerBatchMatmul, 2}};

}  // namespace

std::span<const Rule> BatchMatmulRules() { return kRules; }

}  // namespace rung::litert
