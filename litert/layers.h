#pragma once

#include <rung/litert/node.h>
#include <rung/quant/multiplier.h>
#include <rung/tasks/byte_functions.h>
#include <rung/tasks/reduce.h>

// Layers and checks that several kinds of operators share.

namespace rung::litert {

// Checks that the first `inputs` inputs and the output have the same one of these types.
absl::Status CheckOneTypeOf(const Node& node, std::initializer_list<ElementType> types, int inputs = 1);

// Checks the types of an operator that only moves the elements of that input.
absl::Status CheckMovable(const Node& node, int input = 0);

// A constant input with one number for each axis of input 0.
absl::StatusOr<std::vector<int64_t>> NumberPerAxis(const Node& node, int input);

// `ratio` is not negative. Refuses one that is too large for LiteRT's own arithmetic.
absl::StatusOr<FixedPointMultiplier> MultiplierOf(double ratio);

// Elements start, start + stride, ... of one axis, `size` in all.
LayerOr SliceAlong(const Node& node, const Source& x, int axis, int64_t start, int64_t size,
                   int64_t stride = 1);

LayerOr Clamped(const Node& node, const Source& x, double low, double high);

// Applies the fused activation to a float32 or int32 result. Even with none, LiteRT makes an infinity finite.
LayerOr Activated(const Node& node, const Source& x);

// Float32: `x` where it is positive, and elsewhere x * alpha.
LayerOr LeakyRectified(const Node& node, const Source& x, const Source& alpha);

// An input that is int32 or int64, as int32.
Source LowWords(const Node& node, int input);

// `table` applied to `x`, which has the type `from`. A table that changes nothing adds no layer.
Source LookedUp(const Node& node, const Source& x, DataType from, const ByteTable& table);

// `x`, seen as `split`, reduced to [outer, 1, inner] in as many stages as suit its length. Floats are summed
// in LiteRT's order unless inexact kernels are allowed.
LayerOr Reduced(const Node& node, const Source& x, AxisSplit split, ReduceKind kind);

}  // namespace rung::litert
