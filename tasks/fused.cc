// An expression as an operation.

#include <rung/tasks/fused_kernel.h>
#include <rung/tasks/validation.h>

#include <numeric>

namespace rung {
namespace {

absl::Status PlanFused(const Expression& expression, int element_bits, const DeviceInfo& device,
                       const Launch& launch, Plan& plan) {
  const int64_t elements = expression.DefOf(expression.outputs[0]).shape.elements();
  const int64_t window = WindowElements(device, element_bits);
  for (int64_t start = 0; start < elements; start += window) {
    RUNG_RETURN_IF_ERROR(AddFusedKernel(expression,
                                        {start, std::min(window, elements - start), device.max_binding_bytes},
                                        device, launch, plan));
  }
  return absl::OkStatus();
}

std::vector<Launch> FusedLaunches(const DeviceInfo& device, int element_bits) {
  std::vector<Launch> launches = StreamingLaunches(device, {element_bits});
  // A group of one is the plain loop, which a CPU's driver also compiles fastest.
  if (!launches[0].cooperative) launches[0] = {1, kMaxLanes, 16, false};
  return launches;
}

}  // namespace

GPUOperation Fused(Expression expression) {
  GPUOperation operation = {.name = "fused", .definition = {expression.inputs}};
  for (const Expression::Node& node : expression.nodes)
    absl::StrAppend(&operation.name, " ", node.formula.name);
  int element_bits = 8;
  const int64_t elements = expression.DefOf(expression.outputs[0]).shape.elements();
  for (const int output : expression.outputs) {
    operation.outputs.push_back(expression.DefOf(output));
    operation.least_bytes += operation.outputs.back().bytes();
    element_bits = std::max(element_bits, BitsOf(operation.outputs.back().type));
  }
  const bool only_moves = std::all_of(expression.nodes.begin(), expression.nodes.end(),
                                      [](const Expression::Node& node) { return node.formula.is_view; });
  for (const Operand& input : expression.inputs) {
    const int64_t needed = only_moves ? std::min(input.shape.elements(), elements) : input.shape.elements();
    operation.least_bytes += CeilDiv(needed * BitsOf(input.type), 8);
    if (input.shape.elements() >= elements) element_bits = std::max(element_bits, BitsOf(input.type));
  }
  operation.launches = [element_bits](const DeviceInfo& device) {
    return FusedLaunches(device, element_bits);
  };
  operation.plan = [element_bits, shared = std::make_shared<const Expression>(std::move(expression))](
                       const DeviceInfo& device, const Launch& launch, Plan& plan) {
    return PlanFused(*shared, element_bits, device, launch, plan);
  };
  return operation;
}

absl::StatusOr<GPUOperation> FromFormula(const OperationDef& definition, const TensorDef& output,
                                         Formula formula) {
  RUNG_RETURN_IF_ERROR(CheckElementCount(output));
  const int count = static_cast<int>(definition.inputs.size());
  if (std::ssize(formula.access) != count)
    return Invalid("formula ", formula.name, " reads ", formula.access.size(), " inputs, not ", count);
  std::vector<int> operands(count);
  std::iota(operands.begin(), operands.end(), 0);
  GPUOperation operation = Fused({definition.inputs, {{formula, std::move(operands), output}}, {count}});
  operation.fusion =
      std::make_shared<const Fusion>(Fusion{[formula = std::move(formula)] { return formula; }});
  return operation;
}

}  // namespace rung
