#include <rung/tasks/bound_operation.h>

#include <memory>

namespace rung {

BoundOperation Bind(int input_count, LayerTask task) {
  const auto parts = std::make_shared<const LayerTask>(std::move(task));
  const auto shape = [parts, input_count](const Shapes& inputs) -> absl::StatusOr<PartialShape> {
    if (input_count >= 0) RUNG_RETURN_IF_ERROR(CheckInputCount(inputs.size(), input_count));
    for (const PartialShape& input : inputs) {
      if (!input.has_rank()) return Invalid("an input's rank is unknown");
    }
    return parts->shape(inputs);
  };
  const auto create = [parts, shape](const OperationDef& definition) -> absl::StatusOr<GPUOperation> {
    RUNG_ASSIGN_OR_RETURN(const PartialShape dims, shape(ShapesOf(definition)));
    RUNG_ASSIGN_OR_RETURN(const Shape output, Shape::Create(dims.dims()));
    for (const Operand& input : definition.inputs) RUNG_RETURN_IF_ERROR(CheckElementCount(input));
    return parts->create(definition, output);
  };
  const auto reference = [parts,
                          create](const std::vector<HostTensor>& inputs) -> absl::StatusOr<HostTensor> {
    RUNG_ASSIGN_OR_RETURN(const GPUOperation operation, create(DefinitionOf(inputs, 0)));
    RUNG_ASSIGN_OR_RETURN(HostTensor output, HostTensor::Zeros(operation.outputs[0]));
    if (output.size() > 0) parts->reference(inputs, output);
    return output;
  };
  BoundOperation bound = {shape, create, reference};
  if (!parts->error_bound) return bound;
  bound.error_bound = [parts, create](const std::vector<HostTensor>& inputs) -> absl::StatusOr<HostTensor> {
    RUNG_ASSIGN_OR_RETURN(const GPUOperation operation, create(DefinitionOf(inputs, 0)));
    const TensorDef& output = operation.outputs[0];
    RUNG_ASSIGN_OR_RETURN(HostTensor bounds, HostTensor::Zeros({DataType::kFloat32, output.shape}));
    if (bounds.size() > 0 && IsFloat(output.type)) parts->error_bound(inputs, bounds);
    return bounds;
  };
  return bound;
}

}  // namespace rung
