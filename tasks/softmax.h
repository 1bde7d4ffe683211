#pragma once

#include <rung/tasks/bound_operation.h>

#include <array>

// Softmax along the last axis, in one dispatch.

namespace rung {

inline constexpr int64_t kMaxSoftmaxLength = 1 << 18;

// Of float32 logits times `beta`, which is positive. For rows of n, a result errs by at most
// (n + 16) * 2^-23 of itself.
BoundOperation Softmax(float beta);

// Entry d is the exponential of a logit that is d below its row's greatest, with 31 fraction bits. Entry 0 is
// 2^31 - 1.
using Exponentials = std::array<int32_t, 256>;

// LiteRT's fixed-point softmax of int8 or uint8, giving 256ths above the type's least value. Where a row's
// exponentials add up to 512 or more, LiteRT has no result, and this gives the least value.
BoundOperation QuantizedSoftmax(const Exponentials& exponentials);

}  // namespace rung
