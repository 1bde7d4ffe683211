#pragma once

#include <rung/base/partial_shape.h>
#include <rung/gpu/operation_def.h>

#include <initializer_list>
#include <vector>

// Checks that operations share. Each error names the input at fault.

namespace rung {

using Shapes = std::vector<PartialShape>;

Shapes ShapesOf(const OperationDef& definition);

// Positions are 31-bit numbers in kernels, so a tensor may have 2^31 - 1 elements.
absl::Status CheckElementCount(const TensorDef& tensor);

enum class Accepts { kFloat, kFloat32, kInteger, kByte, kInt8, kInt8OrInt4, kInt32, kAnything };

struct ExpectedInput {
  const char* name;
  Accepts types;
};

absl::Status CheckInputCount(size_t given, size_t expected);

// Checks the number of inputs and their types.
absl::Status CheckInputs(const OperationDef& definition, std::initializer_list<ExpectedInput> expected);

// Checks that all the inputs have the same type.
absl::Status CheckOneType(const OperationDef& definition);

// Checks that `axis` is -1 or one of the input's.
absl::Status CheckAxis(const PartialShape& input, int axis);

// Checks two parameters: scalars for axis -1, else vectors as long as that axis. Returns the input's shape
// with what they add to it.
absl::StatusOr<PartialShape> MergeChannels(const PartialShape& input, int axis, const char* first_name,
                                           const PartialShape& first, const char* second_name,
                                           const PartialShape& second);

absl::Status CheckScale(const std::string& name, float scale);
// Checks each element, if the operand is a constant.
absl::Status CheckScales(const char* name, const Operand& scales);

}  // namespace rung
