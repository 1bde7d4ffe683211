#pragma once

#include <rung/tasks/bound_operation.h>

// The layers that move elements of any type, and leave their bits untouched.

namespace rung {

using Dims = std::vector<int64_t>;

BoundOperation Identity();
// In `dims`, 0 copies the input's dimension at that place, and one -1 takes what is left.
BoundOperation Reshape(const Dims& dims);
// Axis i of the output is axis order[i] of the input.
BoundOperation Transpose(const Dims& order);
// Along each axis, elements begin, begin + stride, ..., `size` in all. A stride may be negative or 0.
BoundOperation Slice(const Dims& begin, const Dims& size, const Dims& stride);
// As NumPy's broadcast_to.
BoundOperation BroadcastTo(const Dims& dims);
// Any number of inputs. A negative axis counts from the last.
BoundOperation Concat(int axis);

// Inputs: data, and int32 indices whose last axis holds coordinates for that many of the data's axes, from
// `axis` on. In the output, the indices' other axes stand for those. A coordinate is clamped to its axis.
BoundOperation Gather(int axis);

}  // namespace rung
