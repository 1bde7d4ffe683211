#pragma once

#include <rung/tasks/bound_operation.h>

namespace rung {

// Inputs: a value of one element, and a vector with a step for each axis, both of one float type or int32.
// The element at coordinates c is value + c[0] * steps[0] + c[1] * steps[1] + ..., taken from left to right.
BoundOperation Fill(const std::vector<int64_t>& dims);

}  // namespace rung
