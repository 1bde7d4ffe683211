#pragma once

#include <rung/litert/node.h>
#include <rung/tasks/byte_functions.h>
#include <rung/tasks/softmax.h>

// What LiteRT's reference kernels give for each of the 256 inputs of a function of one 8-bit value.

namespace rung::litert {

// For an operator with one quantized input and one quantized output.
absl::StatusOr<ByteTable> TableOf(const Node& node);

// How CONCATENATION takes a uint8 input to its output's scale.
ByteTable ConcatenationTable(Affine input, Affine output);

absl::StatusOr<Exponentials> SoftmaxExponentials(float beta, float input_scale);

}  // namespace rung::litert
