#include <rung/cli/npy.h>

#include <cstdlib>
#include <sstream>

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  std::istringstream in(std::string(reinterpret_cast<const char*>(data), size));
  const absl::StatusOr<rung::HostTensor> tensor = rung::cli::ReadNpy(in, rung::cli::Int64::kAsPairs);
  if (tensor.ok() && tensor->bytes().size() > size) std::abort();
  return 0;
}
