#include <rung/gpu/device.h>

namespace rung {

absl::StatusOr<std::vector<ProgramOr>> Device::CompileTogether(const std::vector<ProgramSource>& sources,
                                                               const std::string& serialized) {
  std::vector<ProgramOr> programs;
  programs.reserve(sources.size());
  for (const ProgramSource& source : sources) programs.push_back(Compile(source, serialized));
  return programs;
}

absl::Status Device::Exchange(std::span<const Transfer<const std::byte>> writes, Recording& recording,
                              std::span<const Transfer<std::byte>> reads) {
  for (const auto& write : writes) RUNG_RETURN_IF_ERROR(Write(*write.buffer, write.offset, write.bytes));
  RUNG_RETURN_IF_ERROR(recording.Run());
  for (const auto& read : reads) RUNG_RETURN_IF_ERROR(Read(*read.buffer, read.offset, read.bytes));
  return absl::OkStatus();
}

}  // namespace rung
