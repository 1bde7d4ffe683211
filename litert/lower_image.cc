// Operators on [batch, height, width, channels], other than the convolutions.

#include <rung/litert/layers.h>
#include <rung/tasks/pool.h>
#include <rung/tasks/resize.h>

#include <algorithm>
#include <cmath>

namespace rung::litert {
namespace {

using enum ElementType;
using Code = BuiltinCode;

// An average of a whole image with more cells than this is done as a reduction, in stages.
constexpr int64_t kMostCellsInOnePool = 512;
// From this growth on, converting the input of a uint8 resize once is cheaper than at each use.
constexpr int64_t kGrowthWorthConverting = 64;

absl::Status CheckImage(const Node& node, std::initializer_list<ElementType> types) {
  RUNG_RETURN_IF_ERROR(CheckOneTypeOf(node, types));
  return CheckRank("the input", node.input(0), 4, 4);
}

absl::StatusOr<PoolWindow> WindowOf(Padding padding, int64_t extent, int64_t size, int64_t stride) {
  RUNG_ASSIGN_OR_RETURN(const WindowPlacement placement, PlaceWindow(padding, extent, size, stride));
  return PoolWindow{size, stride, placement.before, placement.count};
}

LayerOr Pooled(const Node& node, const PoolAttributes& attr) {
  const NetworkBuilder& b = node.builder();
  const Shape& in = node.input(0).shape;
  const int64_t cells = in[1] * in[2];
  const auto covers = [](const PoolWindow& window, int64_t extent) {
    return window.count == 1 && window.size - window.before >= extent;
  };
  if (!covers(attr.rows, in[1]) || !covers(attr.columns, in[2]) || cells <= kMostCellsInOnePool)
    return b.Apply("Pool", Pool(attr), {node.Read(0)});
  LayerOr result = Reduced(node, node.Read(0), {in[0], cells, in[3]},
                           attr.is_average ? ReduceKind::kSum : ReduceKind::kMax);
  if (attr.is_average) {
    result =
        node.output().type == kFloat32
            ? b.Div(result, cells)
            : b.Apply("Average", AverageOfSum(static_cast<int32_t>(cells), node.output_type()), {result});
  }
  return b.Reshape(result, {in[0], 1, 1, in[3]});
}

absl::Status LowerPool(const Node& node) {
  RUNG_RETURN_IF_ERROR(CheckImage(node, {kFloat32, kInt8, kUint8}));
  const Options& options = node.options();
  const Shape& in = node.input(0).shape;
  PoolAttributes attr = {.is_average = node.code() == Code::kAveragePool2D};
  RUNG_ASSIGN_OR_RETURN(attr.rows, WindowOf(options.padding, in[1], options.filter_h, options.stride_h));
  RUNG_ASSIGN_OR_RETURN(attr.columns, WindowOf(options.padding, in[2], options.filter_w, options.stride_w));
  const LayerOr pooled = Pooled(node, attr);
  if (node.output().type == kFloat32) return node.SetResult(Activated(node, pooled));
  if (options.activation == Activation::kNone) return node.SetResult(pooled);
  RUNG_ASSIGN_OR_RETURN(const Bounds<int32_t> bounds, StoredBounds(options.activation, node.output()));
  return node.SetResult(Clamped(node, pooled, bounds.low, bounds.high));
}

absl::StatusOr<ResizeAttributes> ResizeOf(const Node& node) {
  RUNG_RETURN_IF_ERROR(CheckImage(node, {kFloat32, kInt8, kUint8}));
  RUNG_ASSIGN_OR_RETURN(const std::vector<int64_t> size, node.Integers(1));
  if (size.size() != 2 || std::ranges::min(size) < 1 || std::ranges::max(size) > kMaxResizedSide)
    return Invalid("the new size must be two numbers from 1 to ", kMaxResizedSide);
  return ResizeAttributes{size[0], size[1], node.options().align_corners, node.options().half_pixel_centers,
                          node.output_type()};
}

absl::Status LowerResizeBilinear(const Node& node) {
  RUNG_ASSIGN_OR_RETURN(const ResizeAttributes attr, ResizeOf(node));
  if (attr.align_corners && attr.half_pixel_centers)
    return Invalid("it both aligns corners and has half-pixel centers");
  const NetworkBuilder& b = node.builder();
  const Shape& in = node.input(0).shape;
  Source x = node.Read(0);
  if (!IsFloat(attr.type)) {
    if (in[1] == attr.height && in[2] == attr.width) return node.SetResult(x);
    if (in[1] * in[2] == 1 && attr.align_corners)
      return node.SetResult(b.BroadcastTo(x, {in[0], attr.height, attr.width, in[3]}));
  }
  if (attr.type == DataType::kUint8 && attr.height * attr.width >= kGrowthWorthConverting * in[1] * in[2])
    x = b.Cast(x, DataType::kFloat32);
  return node.SetResult(b.Apply("ResizeBilinear", ResizeBilinear(attr), {x}));
}

Source NearestAlong(const Node& node, const ResizeAttributes& attr, const Source& x, int axis) {
  const int64_t from = node.input(0).shape[axis];
  const int64_t to = axis == 1 ? attr.height : attr.width;
  const int64_t less = attr.align_corners && to > 1 ? 1 : 0;
  const float step = static_cast<float>(from - less) / static_cast<float>(to - less);
  std::vector<int32_t> sources(to);
  bool is_identity = from == to;
  for (int32_t i = 0; i < to; ++i) {
    const float position = (static_cast<float>(i) + (attr.half_pixel_centers ? 0.5f : 0.0f)) * step;
    const auto nearest = static_cast<int64_t>(attr.align_corners ? std::round(position) : position);
    sources[i] = static_cast<int32_t>(std::min(nearest, from - 1));
    is_identity &= sources[i] == i;
  }
  return is_identity ? x : node.builder().Gather(x, HostTensor::FromInts({to, 1}, sources), axis);
}

absl::Status LowerResizeNearest(const Node& node) {
  RUNG_ASSIGN_OR_RETURN(const ResizeAttributes attr, ResizeOf(node));
  return node.SetResult(NearestAlong(node, attr, NearestAlong(node, attr, node.Read(0), 2), 1));
}

absl::Status LowerBlocks(const Node& node) {
  RUNG_RETURN_IF_ERROR(CheckImage(node, {kFloat32, kInt32, kInt8, kUint8}));
  const NetworkBuilder& b = node.builder();
  const Shape& in = node.input(0).shape;
  const int64_t block = node.options().block_size;
  const bool to_space = node.code() == Code::kDepthToSpace;
  if (block < 1 || block > INT16_MAX ||
      (to_space ? in[3] % (block * block) : in[1] % block + in[2] % block) != 0)
    return Invalid("blocks of ", block, " do not fit ", in.ToString());
  const LayerOr split = to_space ? b.Reshape(node.Read(0), {-1, in[2], block, in[3] / block})
                                 : b.Reshape(node.Read(0), {-1, block, in[2] / block, in[3] * block});
  const LayerOr moved = b.Transpose(split, {0, 2, 1, 3});
  return node.SetResult(to_space ? b.Reshape(moved, {in[0], in[1] * block, in[2] * block, -1})
                                 : b.Reshape(moved, {in[0], in[1] / block, in[2] / block, -1}));
}

constexpr Rule kRules[] = {
    {Code::kAveragePool2D, LowerPool},
    {Code::kMaxPool2D, LowerPool},
    {Code::kResizeBilinear, LowerResizeBilinear, 2},
    {Code::kResizeNearestNeighbor, LowerResizeNearest, 2},
    {Code::kDepthToSpace, LowerBlocks},
    {Code::kSpaceToDepth, LowerBlocks},
};

}  // namespace

std::span<const Rule> ImageRules() { return kRules; }

}  // namespace rung::litert
