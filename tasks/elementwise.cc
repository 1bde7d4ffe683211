#include <rung/tasks/elementwise.h>

#include <rung/tasks/element_access.h>
#include <rung/tasks/validation.h>

#include <numeric>

namespace rung {
namespace {

// The fewest elements that fill whole words of both tensors.
int ElementsPerUnit(DataType input, DataType output) {
  return std::max(ElementsPerWord(input), ElementsPerWord(output));
}

// The kernel for elements [start, start + count) of the tensor, which are all that it has bound.
class ElementwiseKernel {
 public:
  ElementwiseKernel(const ElementFunction& function, DataType input_type, const ParameterTable& table,
                    const DeviceInfo& device, const Launch& launch, int64_t start, int64_t count)
      : function_(function),
        input_type_(input_type),
        table_(table),
        launch_(launch),
        count_(count),
        k_(function.name, device.target, launch.group_size),
        input_(k_.Input("input")),
        output_(k_.Output("output")),
        parameters_(table.buffer() ? k_.Input("parameters") : Memory()),
        start_(k_.Size("start", start)) {}

  absl::Status AddTo(Plan& plan, std::vector<BufferRef> bindings) {
    if (table_.buffer()) bindings.push_back(*table_.buffer());
    const int64_t invocations = MapVectors();
    MapRemainder();
    return plan.AddStep(k_, std::move(bindings), std::max<int64_t>(invocations, launch_.lanes));
  }

 private:
  // Each invocation takes `repeats` vectors, `stride` apart, so that neighbours always touch neighbouring
  // memory. Returns how many invocations that needs.
  int64_t MapVectors() {
    const int64_t vectors = count_ / launch_.lanes;
    // With a stride of whole rows, one look-up of the parameters serves all of an invocation's vectors.
    const bool shares_parameters = launch_.repeats > 1 && table_.vector_period() > 0;
    const int64_t stride = shares_parameters
                               ? RoundUp(launch_.group_size, std::lcm<int64_t>(table_.vector_period(), 8))
                               : launch_.group_size;
    U32 first = k_.GroupIndex() * (launch_.group_size * launch_.repeats) + k_.LocalIndex();
    U32 step = k_.Constant(U32(launch_.group_size));
    if (shares_parameters) {
      const Divisor block(k_, "stride", stride);
      step = block.value();
      first = k_.GlobalIndex() + block.Quotient(k_.GlobalIndex()) * step * (launch_.repeats - 1);
    }
    const U32 end = k_.Size("vectors", vectors);
    k_.If(first < end, [&] {
      std::vector<U32> indices(launch_.repeats, first);
      std::vector<AnyValue> elements(launch_.repeats);
      // All loads start before the first store. One past the end reads the last vector again, and is dropped.
      for (int i = 0; i < launch_.repeats; ++i) {
        if (i > 0) indices[i] = Min(first + step * i, end - 1);
        elements[i] = LoadVector(input_, input_type_, indices[i], launch_.lanes);
      }
      KernelWords values;
      for (int i = 0; i < launch_.repeats; ++i) {
        if (i == 0 || !shares_parameters)
          values = table_.LookUp(k_, parameters_, start_ + indices[i] * launch_.lanes, launch_.lanes);
        const U32 words = ToWords(function_(k_, elements[i], values), function_.output_type);
        if (i == 0) output_.Store(first, words);
        if (i > 0) k_.If(first + step * i < end, [&] { output_.Store(indices[i], words); });
      }
    });
    return CeilDiv(vectors, stride * launch_.repeats) * stride;
  }

  // The elements after the last whole vector go to the first invocations, a unit each, word by word.
  void MapRemainder() {
    const int lanes = ElementsPerUnit(input_type_, function_.output_type);
    if (launch_.lanes == 1) return;
    const U32 unit = k_.GlobalIndex();
    k_.If(unit < k_.Size("last_units", CeilDiv(count_ % launch_.lanes, lanes)), [&] {
      const U32 first = k_.Size("vectors", count_ / launch_.lanes) * launch_.lanes + unit * lanes;
      const U32 count = k_.Size("elements", count_);
      const int per_input_word = ElementsPerWord(input_type_);
      const U32 input = Generate(lanes / per_input_word, [&](int word) {
        return input_.Load((word == 0 ? first : Min(first + word * per_input_word, count - 1)) /
                           per_input_word);
      });
      const KernelWords values = table_.LookUp(k_, parameters_, start_ + first, lanes);
      AnyValue result = function_(k_, ToElements(input, input_type_), values);
      if (lanes > 1) {
        const Bool exists = first + k_.Ramp(lanes) < count;
        result = IsFloat(function_.output_type) ? Select(exists, F32(result), 0.0f).any()
                                                : Select(exists, I32(result), 0).any();
      }
      const U32 words = ToWords(result, function_.output_type);
      const int per_output_word = ElementsPerWord(function_.output_type);
      output_.Store(first / per_output_word, words[0]);
      for (int word = 1; word < words.lanes(); ++word) {
        const U32 position = first + word * per_output_word;
        k_.If(position < count, [&] { output_.Store(position / per_output_word, words[word]); });
      }
    });
  }

  const ElementFunction& function_;
  DataType input_type_;
  const ParameterTable& table_;
  const Launch& launch_;
  int64_t count_;
  Kernel k_;
  Memory input_;
  Memory output_;
  Memory parameters_;
  U32 start_;
};

absl::Status PlanElementwise(const OperationDef& definition, const ElementFunction& function,
                             const DeviceInfo& device, Launch launch, Plan& plan) {
  const TensorDef& input = definition.inputs[0];
  const TensorDef output = {function.output_type, input.shape};
  const int64_t elements = input.shape.elements();
  if (elements == 0) return absl::OkStatus();
  launch.lanes = std::max(launch.lanes, ElementsPerUnit(input.type, output.type));
  RUNG_ASSIGN_OR_RETURN(const ParameterTable table,
                        ParameterTable::Create(definition, function.parameters, device, launch, plan));
  const int64_t window = WindowElements(device, std::max(BitsOf(input.type), BitsOf(output.type)));
  for (int64_t start = 0; start < elements; start += window) {
    const auto part_of = [&](const BufferRef& whole, DataType type) {
      return whole.Window(start * BitsOf(type) / 8, window * BitsOf(type) / 8);
    };
    ElementwiseKernel kernel(function, input.type, table, device, launch, start,
                             std::min(window, elements - start));
    RUNG_RETURN_IF_ERROR(kernel.AddTo(plan, {part_of(BufferRef::Input(0, input), input.type),
                                             part_of(BufferRef::Output(0, output), output.type)}));
  }
  return absl::OkStatus();
}

}  // namespace

AnyValue ElementFunction::operator()(Kernel& k, const AnyValue& x, const KernelWords& values) const {
  const AnyValue y = body(k, x.type.scalar == Scalar::kF32 ? FlushDenormal(F32(x)).any() : x, values);
  return IsFloat(output_type) ? Canonical(F32(y)).any() : y;
}

absl::StatusOr<GPUOperation> Elementwise(const OperationDef& definition, ElementFunction function) {
  const TensorDef& input = definition.inputs[0];
  if (input.shape.elements() > kMaxOperationElements) {
    return OverLimit(input.ToString(), " is over the limit of ", kMaxOperationElements,
                     " elements for one operation");
  }
  const TensorDef output = {function.output_type, input.shape};
  int64_t least_bytes = input.bytes() * (function.parameters.from_data_range ? 2 : 1) + output.bytes();
  for (const int source : function.parameters.sources) {
    if (function.parameters.axis >= 0) least_bytes += definition.inputs[source].bytes();
  }
  const int widest = std::max(BitsOf(input.type), BitsOf(output.type));
  return GPUOperation{
      .definition = definition,
      .outputs = {output},
      .launches = [widest](const DeviceInfo& device) { return StreamingLaunches(device, widest); },
      .plan = [definition, function = std::move(function)](
                  const DeviceInfo& device, const Launch& launch,
                  Plan& plan) { return PlanElementwise(definition, function, device, launch, plan); },
      .least_bytes = least_bytes};
}

absl::StatusOr<GPUOperation> Elementwise(const OperationDef& definition, std::string name,
                                         const std::function<F32(Kernel&, F32)>& function) {
  RUNG_RETURN_IF_ERROR(CheckInputs(definition, {{"input", Accepts::kFloat}}));
  return Elementwise(definition, {.name = std::move(name),
                                  .output_type = definition.inputs[0].type,
                                  .body = [function](Kernel& k, const AnyValue& x, const KernelWords&) {
                                    return function(k, F32(x)).any();
                                  }});
}

}  // namespace rung
