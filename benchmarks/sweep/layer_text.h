#pragma once

#include <rung/gpu/host_tensor.h>
#include <rung/tasks/attributes.h>

#include <optional>
#include <string>
#include <vector>

namespace rung::sweep {

// A builder layer or an operation of the table, with its operands.
struct LayerCall {
  struct Operand {
    // Without one, the result of the layer before.
    std::optional<HostTensor> value;
    bool is_constant = false;
  };

  std::string kind;
  std::vector<Operand> operands;
  Attributes attributes;
};

// Each text is a kind and then words, such as "Transpose f32:8x96 [1,0]":
//
//   f32:8x96        a random input; after the first of an operation of the table, a constant
//   const:f32:96    a random constant
//   i32:100x1<8     an input of random indices below 8
//   [1,0]           a constant list of int32
//   $               the result of the layer before
//   axis=1          an attribute
absl::StatusOr<std::vector<LayerCall>> ParseLayers(const std::vector<std::string>& texts);

// The operands that are neither constants nor results.
std::vector<HostTensor> InputsOf(const std::vector<LayerCall>& layers);

}  // namespace rung::sweep
