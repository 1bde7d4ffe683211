#include <rung/tasks/check.h>

#include <bit>
#include <cmath>
#include <cstring>
#include <numeric>

namespace rung {
namespace {

uint32_t BitsAt(const HostTensor& tensor, int64_t index) {
  return IsFloat(tensor.type()) ? std::bit_cast<uint32_t>(tensor.GetFloat(index)) : tensor.GetInt(index);
}

std::string Show(const HostTensor& tensor, int64_t index) {
  if (!IsFloat(tensor.type())) return absl::StrCat(tensor.GetInt(index));
  return absl::StrCat(tensor.GetFloat(index), " (0x", absl::Hex(BitsAt(tensor, index), absl::kZeroPad8), ")");
}

std::string Difference(const HostTensor& expected, const HostTensor& actual, int64_t index) {
  return absl::StrCat("element ", index, " is ", Show(actual, index), ", not ", Show(expected, index));
}

}  // namespace

void Comparison::Add(const Comparison& other) {
  if (differing == 0) first_difference = other.first_difference;
  elements += other.elements;
  differing += other.differing;
  is_exact = is_exact && other.is_exact;
}

Comparison Compare(const HostTensor& expected, const HostTensor& actual) {
  Comparison comparison = {.elements = expected.size()};
  if (std::memcmp(expected.bytes().data(), actual.bytes().data(), expected.bytes().size()) == 0)
    return comparison;
  for (int64_t i = 0; i < comparison.elements; ++i) {
    if (BitsAt(expected, i) == BitsAt(actual, i) || comparison.differing++ > 0) continue;
    comparison.first_difference = Difference(expected, actual, i);
  }
  return comparison.differing > 0 ? comparison
                                  : Comparison{comparison.elements, 1, "the padding or a NaN's bits differ"};
}

absl::StatusOr<PreparedSample> Prepare(const Sample& sample, Parameters parameters) {
  RUNG_ASSIGN_OR_RETURN(GPUOperation operation, sample.operation.create(DefinitionOf(sample.inputs, 1)));
  if (parameters == Parameters::kConstant) return PreparedSample{std::move(operation), {sample.inputs[0]}};
  RUNG_ASSIGN_OR_RETURN(operation,
                        sample.operation.create(DefinitionOf(sample.inputs, sample.inputs.size())));
  return PreparedSample{std::move(operation), sample.inputs};
}

absl::StatusOr<Comparison> CompareWithReference(const Sample& sample, const HostTensor& actual) {
  RUNG_ASSIGN_OR_RETURN(const HostTensor expected, sample.operation.reference(sample.inputs));
  if (expected.def() != actual.def())
    return Invalid("the output is ", actual.def().ToString(), ", not ", expected.def().ToString());
  if (!sample.operation.error_bound || !IsFloat(expected.type())) return Compare(expected, actual);
  RUNG_ASSIGN_OR_RETURN(const HostTensor bound, sample.operation.error_bound(sample.inputs));
  Comparison comparison = {.elements = expected.size(), .is_exact = false};
  for (int64_t i = 0; i < comparison.elements; ++i) {
    if (BitsAt(expected, i) == BitsAt(actual, i) || std::isinf(bound.GetFloat(i)) ||
        std::fabs(actual.GetFloat(i) - expected.GetFloat(i)) <= bound.GetFloat(i))
      continue;
    if (comparison.differing++ == 0) comparison.first_difference = Difference(expected, actual, i);
  }
  return comparison;
}

absl::StatusOr<Comparison> CompareWithReference(Runtime& runtime, const Sample& sample,
                                                Parameters parameters) {
  RUNG_ASSIGN_OR_RETURN(const PreparedSample prepared, Prepare(sample, parameters));
  RUNG_ASSIGN_OR_RETURN(const HostTensor actual, runtime.Run(prepared.operation, prepared.inputs));
  return CompareWithReference(sample, actual);
}

absl::StatusOr<Comparison> CheckExample(Runtime& runtime, const OperationSpec& spec,
                                        const std::string& example) {
  RUNG_ASSIGN_OR_RETURN(Sample sample, RandomSample(spec, example, 1));
  RUNG_RETURN_IF_ERROR(MoveOntoTies(sample, 1));
  Comparison total;
  for (const bool with_extremes : {false, true}) {
    if (with_extremes) ScatterExtremes(sample, 1);
    for (const Parameters parameters : {Parameters::kConstant, Parameters::kOnDevice}) {
      RUNG_ASSIGN_OR_RETURN(const Comparison comparison, CompareWithReference(runtime, sample, parameters));
      total.Add(comparison);
    }
  }
  return total;
}

absl::StatusOr<Comparison> CheckEveryFloat(Runtime& runtime, const OperationSpec& spec,
                                           const std::function<void(double)>& progress) {
  constexpr int64_t kAll = int64_t{1} << 32;
  constexpr int64_t kBatch = 1 << 22;
  RUNG_ASSIGN_OR_RETURN(Sample sample, RandomSample(spec, spec.examples[0], 1));
  RUNG_ASSIGN_OR_RETURN(const Shape shape, Shape::Create({kBatch}));
  RUNG_ASSIGN_OR_RETURN(sample.inputs[0], HostTensor::Zeros({DataType::kFloat32, shape}));
  RUNG_ASSIGN_OR_RETURN(const PreparedSample prepared, Prepare(sample, Parameters::kConstant));
  RUNG_ASSIGN_OR_RETURN(const DeviceTensor input, runtime.Allocate(sample.inputs[0].def()));
  RUNG_ASSIGN_OR_RETURN(const DeviceTensor output, runtime.Allocate(prepared.operation.outputs[0]));
  RUNG_ASSIGN_OR_RETURN(HostTensor actual, HostTensor::Zeros(output.def()));
  RUNG_ASSIGN_OR_RETURN(const std::unique_ptr<Recording> recording,
                        runtime.Record(prepared.operation, {input}, {output}));
  std::vector<uint32_t> patterns(kBatch);
  Comparison total;
  for (int64_t first = 0; first < kAll; first += kBatch) {
    std::iota(patterns.begin(), patterns.end(), static_cast<uint32_t>(first));
    std::memcpy(sample.inputs[0].bytes().data(), patterns.data(), 4 * kBatch);
    RUNG_RETURN_IF_ERROR(runtime.Upload(sample.inputs[0], input));
    RUNG_RETURN_IF_ERROR(recording->Run());
    RUNG_RETURN_IF_ERROR(runtime.Download(output, actual));
    RUNG_ASSIGN_OR_RETURN(const HostTensor expected, sample.operation.reference(sample.inputs));
    Comparison batch = Compare(expected, actual);
    absl::StrAppend(&batch.first_difference, ", counting from the bit pattern 0x",
                    absl::Hex(first, absl::kZeroPad8));
    total.Add(batch);
    progress(static_cast<double>(first + kBatch) / kAll);
  }
  return total;
}

}  // namespace rung
