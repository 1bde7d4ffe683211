#include <rung/cli/output.h>

#include <rung/backends/devices.h>

#include <cstdio>
#include <iostream>

namespace rung::cli {

std::string DescribeDevice(const DeviceInfo& info) {
  return absl::StrCat(info.name, " (", NameOf(BackendOf(info)), info.is_software() ? ", a CPU driver" : "",
                      info.target.skews_division ? ", minimal profile" : "", ")");
}

void ShowTuning(int tried, int total) {
  std::fprintf(stderr, "\rrung: tuning, %d of %d launches", tried, total);
}

absl::Status FlushOutput() {
  if (std::cout.flush() && std::fflush(stdout) == 0 && std::ferror(stdout) == 0) return absl::OkStatus();
  return absl::DataLossError("cannot write to standard output");
}

}  // namespace rung::cli
