#include <rung/litert/quantize.h>
#include <rung/litert/reader.h>

#include <algorithm>
#include <cstdlib>

namespace rung::litert {
namespace {

bool SameButForQuantizing(const Tensor& before, const Tensor& after) {
  if (before.name != after.name || before.shape != after.shape ||
      before.constant.has_value() != after.constant.has_value())
    return false;
  if (before.type == ElementType::kFloat32 && after.type == ElementType::kInt8)
    return !after.quantization.scales.empty();
  return before.type == after.type && before.quantization.scales == after.quantization.scales &&
         (!before.constant || std::equal(before.constant->begin(), before.constant->end(),
                                         after.constant->begin(), after.constant->end()));
}

bool SameGraph(const Subgraph& before, const Subgraph& after) {
  const auto same = [](const Operator& a, const Operator& b) {
    return a.code == b.code && a.inputs == b.inputs && a.outputs == b.outputs;
  };
  return before.inputs == after.inputs && before.outputs == after.outputs &&
         std::equal(before.operators.begin(), before.operators.end(), after.operators.begin(),
                    after.operators.end(), same) &&
         std::equal(before.tensors.begin(), before.tensors.end(), after.tensors.begin(), after.tensors.end(),
                    SameButForQuantizing);
}

}  // namespace

// Whatever the quantizer accepts, it must preserve.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::span<const std::byte> bytes = std::as_bytes(std::span(data, size));
  const absl::StatusOr<QuantizedModel> quantized = QuantizeModel(bytes, {.per_tensor = size % 2 == 1});
  if (!quantized.ok()) return 0;
  const std::vector<Subgraph> before = ReadModel(bytes).value().subgraphs;
  const std::vector<Subgraph> after = ReadModel(std::as_bytes(std::span(quantized->file))).value().subgraphs;
  if (!std::equal(before.begin(), before.end(), after.begin(), after.end(), SameGraph)) std::abort();
  return 0;
}

}  // namespace rung::litert
