#include <rung/gpu/device.h>

namespace rung {

absl::Status Device::Exchange(std::span<const Transfer<const std::byte>> writes, Recording& recording,
                              std::span<const Transfer<std::byte>> reads) {
  for (const auto& write : writes) RUNG_RETURN_IF_ERROR(Write(*write.buffer, write.offset, write.bytes));
  RUNG_RETURN_IF_ERROR(recording.Run());
  for (const auto& read : reads) RUNG_RETURN_IF_ERROR(Read(*read.buffer, read.offset, read.bytes));
  return absl::OkStatus();
}

}  // namespace rung
