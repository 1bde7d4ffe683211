#pragma once

#include <rung/gpu/host_tensor.h>

#include <istream>
#include <string>

// NumPy's .npy files, which have no 4-bit type: int4 is written as int8.

namespace rung::cli {

// Reads versions 1 to 3, in either byte order, in C or Fortran order.
absl::StatusOr<HostTensor> ReadNpy(std::istream& in);
absl::StatusOr<HostTensor> ReadNpyFile(const std::string& path);

// A failure leaves what was at `path` as it was.
absl::Status WriteNpyFile(const std::string& path, const HostTensor& tensor);

}  // namespace rung::cli
