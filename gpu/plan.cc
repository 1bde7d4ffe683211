#include <rung/gpu/plan.h>

namespace rung {

BufferRef Plan::AddScratch(int64_t bytes) {
  buffers.push_back({bytes});
  return {BufferRef::Kind::kOwned, static_cast<int>(buffers.size()) - 1, 0, bytes};
}

BufferRef Plan::AddConstant(std::vector<uint32_t> words) {
  const BufferRef buffer = AddScratch(4 * std::ssize(words));
  buffers.back().contents = std::move(words);
  return buffer;
}

BufferRef Plan::AddConstant(const HostTensor& tensor) {
  const std::span<const std::byte> bytes = tensor.bytes();
  for (int index = 0; index < std::ssize(buffers); ++index) {
    if (buffers[index].origin == bytes.data())
      return {BufferRef::Kind::kOwned, index, 0, buffers[index].bytes};
  }
  std::vector<uint32_t> words(tensor.def().device_bytes() / 4);
  std::copy(bytes.begin(), bytes.end(), reinterpret_cast<std::byte*>(words.data()));
  const BufferRef buffer = AddConstant(std::move(words));
  buffers.back().origin = bytes.data();
  return buffer;
}

absl::Status Plan::AddStep(Kernel& kernel, std::vector<BufferRef> bindings, int64_t invocations,
                           bool runs_once) {
  RUNG_ASSIGN_OR_RETURN(KernelCode code, kernel.Finish());
  const int declared = code.BufferCount();
  if (declared != std::ssize(bindings)) {
    return Invalid("kernel ", code.name, " declares ", declared, " buffers and is given ", bindings.size());
  }
  const int64_t groups = CeilDiv(invocations, code.group_size);
  if (groups > 0) steps.push_back({std::move(code), std::move(bindings), groups, runs_once});
  return absl::OkStatus();
}

int64_t WindowElements(const DeviceInfo& device, int element_bits) {
  // Twice the alignment in elements keeps even 4-bit elements aligned.
  const int64_t elements = std::min(device.max_binding_bytes, int64_t{1} << 32) * 8 / element_bits;
  return RoundDown(std::min(elements, int64_t{1} << 30), 2 * device.binding_alignment);
}

}  // namespace rung
