// Operations of the table.

#include <rung/c/handles.h>
#include <rung/tasks/operation_table.h>

using namespace rung;
using namespace rung::c;

namespace {

struct OperationRunner : Runner {
  absl::Status Run(std::span<const std::span<const std::byte>> inputs,
                   std::span<const std::span<std::byte>> outputs) override {
    return runtime->Exchange(inputs, tensors[RUNG_INPUT], *recording, tensors[RUNG_OUTPUT], outputs);
  }
  absl::Status Replay() override { return recording->Run(); }
  const std::vector<DeviceTensor>& Tensors(rung_side side) override { return tensors[side]; }

  absl::Status AddPort(rung_side side, const char* name, const absl::StatusOr<DeviceTensor>& tensor) {
    RUNG_RETURN_IF_ERROR(tensor.status());
    tensors[side].push_back(*tensor);
    ports[side].push_back({name, {.def = ToC(tensor->def())}});
    return absl::OkStatus();
  }

  Runtime* runtime = nullptr;
  std::array<std::vector<DeviceTensor>, 2> tensors;
  std::unique_ptr<Recording> recording;
};

absl::StatusOr<Operand> OperandOf(const rung_operand& operand) {
  if (operand.tensor != nullptr) {
    if (operand.constant != nullptr) return Invalid("it is both a constant and a tensor");
    return Operand(operand.tensor->tensor.def());
  }
  RUNG_ASSIGN_OR_RETURN(const TensorDef def, DefOf(&operand.def));
  RUNG_RETURN_IF_ERROR(CheckElementCount(def));
  if (operand.constant == nullptr) return Operand(def);
  const std::span bytes(static_cast<const std::byte*>(operand.constant), static_cast<size_t>(def.bytes()));
  RUNG_ASSIGN_OR_RETURN(const HostTensor value, HostTensor::FromBytes(def, bytes));
  return Operand(value);
}

absl::StatusOr<std::unique_ptr<Runner>> Record(Runtime& runtime, const OperationSpec& spec,
                                               std::span<const rung_operand> operands,
                                               const Attributes& attributes) {
  RUNG_ASSIGN_OR_RETURN(const BoundOperation bound, spec.bind(attributes));
  RUNG_RETURN_IF_ERROR(CheckInputCount(operands.size(), spec.inputs.size()));
  OperationDef definition;
  for (size_t i = 0; i < operands.size(); ++i) {
    const absl::StatusOr<Operand> operand = OperandOf(operands[i]);
    RUNG_RETURN_IF_ERROR(WithContext(spec.inputs[i].name, operand.status()));
    definition.inputs.push_back(*operand);
  }
  RUNG_ASSIGN_OR_RETURN(const GPUOperation operation, bound.create(definition));

  auto runner = std::make_unique<OperationRunner>();
  runner->runtime = &runtime;
  for (size_t i = 0; i < operands.size(); ++i) {
    if (operands[i].constant != nullptr) continue;
    const rung_tensor* given = operands[i].tensor;
    RUNG_RETURN_IF_ERROR(runner->AddPort(RUNG_INPUT, spec.inputs[i].name,
                                         given ? given->tensor : runtime.Allocate(definition.inputs[i])));
  }
  for (const TensorDef& output : operation.outputs)
    RUNG_RETURN_IF_ERROR(runner->AddPort(RUNG_OUTPUT, "output", runtime.Allocate(output)));
  RUNG_ASSIGN_OR_RETURN(runner->recording,
                        runtime.Record(operation, runner->tensors[RUNG_INPUT], runner->tensors[RUNG_OUTPUT]));
  return runner;
}

const char* TextOf(size_t index, std::string OperationSpec::*member) {
  const char* text = nullptr;
  // The table is allocated on first use.
  Guard(nullptr, [&] {
    if (index < Operations().size()) text = (Operations()[index].*member).c_str();
    return absl::OkStatus();
  });
  return text;
}

}  // namespace

const char* rung_operation_name(size_t index) { return TextOf(index, &OperationSpec::name); }

const char* rung_operation_synopsis(size_t index) { return TextOf(index, &OperationSpec::synopsis); }

rung_code rung_compile_operation(rung_device* device, const char* name, const rung_operand* operands,
                                 size_t operand_count, const rung_attribute* attributes,
                                 size_t attribute_count, rung_executable** executable, rung_error* error) {
  return Compile(device, executable, error, [&](Runtime& runtime) -> absl::StatusOr<std::unique_ptr<Runner>> {
    RUNG_REFUSE_NULL(name);
    RUNG_ASSIGN_OR_RETURN(const OperationSpec* spec, FindOperation(name));
    RUNG_ASSIGN_OR_RETURN(const auto given, ArrayOf("operands", operands, operand_count));
    RUNG_ASSIGN_OR_RETURN(const Attributes named, AttributesOf(attributes, attribute_count));
    absl::StatusOr<std::unique_ptr<Runner>> runner = Record(runtime, *spec, given, named);
    RUNG_RETURN_IF_ERROR(WithContext(name, runner.status()));
    return runner;
  });
}
