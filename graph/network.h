#pragma once

#include <rung/tasks/attributes.h>
#include <rung/tasks/bound_operation.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace rung {

// The output of a layer. Its rank is known; its dimensions may be unknown until the network is sized.
struct Tensor {
  DataType type = DataType::kFloat32;
  PartialShape shape;
  // The position of its layer in the network.
  int index = 0;
  // Whether the host can evaluate it, as it depends on constants and shapes alone.
  bool is_host_known = false;
  // Of a constant, or of a shape tensor that is settled already.
  std::optional<HostTensor> value;
};

struct Layer {
  // Free text, which need not be unique.
  std::string name;
  // "Input", "Constant", "Shape", or the name of a call or operation, such as "Add".
  std::string kind;
  std::vector<const Tensor*> inputs;
  Tensor output;
  // Of an operation from the table.
  Attributes attributes;
  // This many of the last inputs are shape tensors. The host evaluates them, and `bind` makes the operation
  // on the other inputs from their values. Inputs, constants and shapes have no `bind`.
  int settings = 0;
  std::function<absl::StatusOr<BoundOperation>(const std::vector<HostTensor>& settings)> bind;
};

// How errors name a layer.
inline std::string DescribeLayer(const std::string& name, const std::string& kind) {
  return absl::StrCat("layer '", name, "' (", kind, ")");
}

// Layers in an order in which they can run. NetworkBuilder adds to it. Layers never change or move, and a
// copy of the network shares them.
class Network {
 public:
  struct Port {
    std::string name;
    const Tensor* tensor;
  };

  int size() const { return static_cast<int>(layers_.size()); }
  const Layer& layer(int index) const { return *layers_[index]; }
  const std::vector<Port>& inputs() const { return inputs_; }
  const std::vector<Port>& outputs() const { return outputs_; }

  bool Contains(const Tensor* tensor) const {
    return tensor != nullptr && tensor->index >= 0 && tensor->index < size() &&
           &layer(tensor->index).output == tensor;
  }

 private:
  friend class NetworkBuilder;

  std::vector<std::shared_ptr<const Layer>> layers_;
  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
};

}  // namespace rung
