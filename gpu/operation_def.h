#pragma once

#include <rung/gpu/host_tensor.h>

#include <optional>
#include <vector>

namespace rung {

// An input of an operation: a tensor that will be on the device, or a constant that the host knows now.
struct Operand : TensorDef {
  // NOLINTBEGIN(google-explicit-constructor): a definition reads as a plain list of its inputs.
  Operand(const TensorDef& def) : TensorDef(def) {}
  Operand(const HostTensor& value) : TensorDef(value.def()), constant(value) {}
  // NOLINTEND(google-explicit-constructor)

  std::optional<HostTensor> constant;
};

// What an operation is created for. Its outputs follow from these and its attributes.
struct OperationDef {
  std::vector<Operand> inputs;
};

// The definition in which the tensors from `first_constant` on are constants, and those before it are not.
inline OperationDef DefinitionOf(const std::vector<HostTensor>& tensors, size_t first_constant) {
  OperationDef definition;
  for (size_t i = 0; i < tensors.size(); ++i) {
    definition.inputs.push_back(i < first_constant ? Operand(tensors[i].def()) : Operand(tensors[i]));
  }
  return definition;
}

}  // namespace rung
