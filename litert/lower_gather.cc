// Operators that pick some of their input's elements: slices, splits and gathers.

#include <rung/litert/layers.h>

#include <algorithm>
#include <bit>
#include <numeric>

namespace rung::litert {
namespace {

using enum ElementType;
using Code = BuiltinCode;
using Numbers = std::vector<int64_t>;

absl::Status LowerSlice(const Node& node) {
  RUNG_RETURN_IF_ERROR(CheckMovable(node));
  const Shape& shape = node.input(0).shape;
  RUNG_ASSIGN_OR_RETURN(const Numbers begin, NumberPerAxis(node, 1));
  RUNG_ASSIGN_OR_RETURN(Numbers size, NumberPerAxis(node, 2));
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (size[axis] == -1) size[axis] = shape[axis] - begin[axis];
  }
  return node.SetResult(node.builder().Slice(node.Read(0), begin, size, Numbers(shape.rank(), 1)));
}

struct Selection {
  void Take(int64_t first, int64_t count, int64_t step) {
    begin.push_back(first);
    size.push_back(count);
    stride.push_back(step);
  }

  // One for each axis of the input.
  Numbers begin;
  Numbers size;
  Numbers stride;
  // Of the output.
  Numbers dims;
};

// As Python takes one end of a slice.
int64_t EndOfSlice(int64_t index, int64_t extent, int64_t stride) {
  const int64_t least = stride > 0 ? 0 : -1;
  return std::clamp(index < 0 ? index + extent : index, least, extent + least);
}

absl::StatusOr<Selection> SelectionOf(const Shape& shape, const Options& options, const Numbers& begin,
                                      const Numbers& end, const Numbers& strides) {
  const int count = static_cast<int>(begin.size());
  if (count > 2 * Shape::kMaxRank || end.size() != begin.size() || strides.size() != begin.size())
    return Invalid("there are ", count, " beginnings, ", end.size(), " ends and ", strides.size(),
                   " strides");
  const uint32_t ellipses = options.ellipsis_mask & ((1 << count) - 1);
  const uint32_t new_axes = options.new_axis_mask & ((1 << count) - 1) & ~ellipses;
  const int unnamed = shape.rank() - (count - std::popcount(ellipses | new_axes));
  if (std::popcount(ellipses) > 1 || unnamed < 0) return Invalid("the slice does not fit ", shape.ToString());
  // There LiteRT lets the ellipsis stand for an axis all the same.
  if (ellipses != 0 && unnamed == 0) return Invalid("the ellipsis stands for no axis");

  Selection selection;
  const auto take_whole = [&](int64_t axes) {
    for (; axes > 0; --axes) {
      selection.dims.push_back(shape[static_cast<int>(selection.begin.size())]);
      selection.Take(0, selection.dims.back(), 1);
    }
  };
  for (int i = 0; i < count; ++i) {
    const auto has = [i](uint32_t mask) { return ((mask >> i) & 1) != 0; };
    if (has(ellipses)) take_whole(unnamed);
    if (has(new_axes)) selection.dims.push_back(1);
    if (has(ellipses | new_axes)) continue;
    const int64_t extent = shape[static_cast<int>(selection.begin.size())];
    const int64_t stride = strides[i];
    if (stride == 0 || (stride < 0 && has(options.shrink_axis_mask))) return Invalid("a stride is ", stride);
    const int64_t far = stride > 0 ? INT32_MAX : INT32_MIN;
    const int64_t first = EndOfSlice(has(options.begin_mask) ? -far - 1 : begin[i], extent, stride);
    const int64_t last = EndOfSlice(
        has(options.end_mask) ? far : end[i] + (options.end_is_offset ? first : 0), extent, stride);
    const int64_t size =
        CeilDiv(std::max<int64_t>(stride > 0 ? last - first : first - last, 0), std::abs(stride));
    selection.Take(first, has(options.shrink_axis_mask) ? 1 : size, stride);
    if (!has(options.shrink_axis_mask)) selection.dims.push_back(size);
  }
  take_whole(shape.rank() - std::ssize(selection.begin));
  return selection;
}

absl::Status LowerStridedSlice(const Node& node) {
  RUNG_RETURN_IF_ERROR(CheckMovable(node));
  RUNG_ASSIGN_OR_RETURN(const Numbers begin, node.Integers(1));
  RUNG_ASSIGN_OR_RETURN(const Numbers end, node.Integers(2));
  RUNG_ASSIGN_OR_RETURN(const Numbers strides, node.Integers(3));
  RUNG_ASSIGN_OR_RETURN(const Selection selection,
                        SelectionOf(node.input(0).shape, node.options(), begin, end, strides));
  const NetworkBuilder& b = node.builder();
  return node.SetResult(
      b.Reshape(b.Slice(node.Read(0), selection.begin, selection.size, selection.stride), selection.dims));
}

// SPLIT, SPLIT_V and UNPACK.
absl::Status LowerParts(const Node& node) {
  const int data = node.code() == Code::kSplit ? 1 : 0;
  const bool is_unpack = node.code() == Code::kUnpack;
  const Shape& shape = node.input(data).shape;
  RUNG_RETURN_IF_ERROR(CheckMovable(node, data));
  Numbers axes = {node.options().axis};
  if (!is_unpack) {
    RUNG_ASSIGN_OR_RETURN(axes, node.Integers(data == 1 ? 0 : 2));
  }
  if (axes.size() != 1) return Invalid("it takes one axis");
  RUNG_ASSIGN_OR_RETURN(const int axis, ResolveAxis(axes[0], shape.rank()));

  Numbers sizes(node.output_count(), is_unpack ? 1 : shape[axis] / node.output_count());
  if (node.code() == Code::kSplitV) {
    RUNG_ASSIGN_OR_RETURN(sizes, node.Integers(1));
  }
  const auto total = [&] { return std::accumulate(sizes.begin(), sizes.end(), int64_t{0}); };
  if (const auto rest = std::ranges::find(sizes, -1); rest != sizes.end()) *rest = shape[axis] - total() - 1;
  if (std::ssize(sizes) != node.output_count() || total() != shape[axis])
    return Invalid("the ", node.output_count(), " parts do not make up an axis of ", shape[axis]);

  Numbers dims = DimsOf(shape);
  dims.erase(dims.begin() + axis);
  int64_t start = 0;
  for (int i = 0; i < node.output_count(); start += sizes[i++]) {
    const LayerOr part = SliceAlong(node, node.Read(data), axis, start, sizes[i]);
    RUNG_RETURN_IF_ERROR(node.SetResult(is_unpack ? node.builder().Reshape(part, dims) : part, i));
  }
  return absl::OkStatus();
}

absl::Status LowerGather(const Node& node) {
  RUNG_RETURN_IF_ERROR(CheckMovable(node));
  RUNG_RETURN_IF_ERROR(CheckType("the index", node.input(1), {kInt32, kInt64}));
  const NetworkBuilder& b = node.builder();
  const Shape& shape = node.input(0).shape;
  const Shape& index_shape = node.input(1).shape;
  RUNG_ASSIGN_OR_RETURN(const int axis, ResolveAxis(node.options().axis, shape.rank()));
  const int32_t given = node.options().batch_dims;
  const int shared = given < 0 ? given + index_shape.rank() : given;
  if (shared < 0 || shared > std::min(axis, index_shape.rank()) ||
      !std::ranges::equal(shape.dims().first(shared), index_shape.dims().first(shared)))
    return Invalid(shape.ToString(), " and ", index_shape.ToString(), " do not share ", given, " batch axes");
  RUNG_RETURN_IF_ERROR(node.CheckIndices(1, {shape[axis]}));

  Numbers dims = DimsOf(shape);
  dims.insert(dims.erase(dims.begin() + axis), index_shape.dims().begin() + shared, index_shape.dims().end());
  const int64_t batches = shared == 0 ? 1 : shape.SplitAt(shared - 1).outer * shape[shared - 1];
  const LayerOr indices = b.Reshape(LowWords(node, 1), {batches, -1, 1});
  const AxisSplit split = shape.SplitAt(axis);
  if (batches <= 1)
    return node.SetResult(b.Reshape(
        b.Gather(b.Reshape(node.Read(0), {split.outer, split.channels, split.inner}), indices, 1), dims));
  // The batches are laid end to end along the axis, and each one's indices moved to its place.
  const LayerOr data = b.Reshape(node.Read(0), {batches, split.outer / batches, split.channels, split.inner});
  const LayerOr joined = b.Reshape(b.Transpose(data, {1, 0, 2, 3}), {0, -1, split.inner});
  const LayerOr starts =
      b.Fill({batches, 1, 1}, 0, HostTensor::FromInts({3}, {static_cast<int32_t>(split.channels), 0, 0}));
  return node.SetResult(
      b.Reshape(b.Transpose(b.Gather(joined, b.Add(indices, starts), 1), {1, 0, 2, 3}), dims));
}

absl::Status LowerGatherNd(const Node& node) {
  RUNG_RETURN_IF_ERROR(CheckMovable(node));
  RUNG_RETURN_IF_ERROR(CheckType("the index", node.input(1), {kInt32, kInt64}));
  const Source data = node.Read(0);
  RUNG_RETURN_IF_ERROR(node.SetResult(node.builder().Gather(data, LowWords(node, 1))));
  const std::span<const int64_t> addressed =
      node.input(0).shape.dims().first(node.input(1).shape.dims().back());
  return node.CheckIndices(1, {addressed.begin(), addressed.end()});
}

constexpr Rule kRules[] = {
    {Code::kSlice, LowerSlice, 3},
    {Code::kStridedSlice, LowerStridedSlice, 4},
    {Code::kSplit, LowerParts, 2, 0, Rule::kAny},
    {Code::kSplitV, LowerParts, 3, 0, Rule::kAny},
    {Code::kUnpack, LowerParts, 1, 0, Rule::kAny},
    {Code::kGather, LowerGather, 2},
    {Code::kGatherNd, LowerGatherNd, 2},
};

}  // namespace

std::span<const Rule> GatherRules() { return kRules; }

}  // namespace rung::litert
