#pragma once

#include <rung/gpu/host_tensor.h>

#include <istream>
#include <string>

// NumPy's .npy files, which have no 4-bit type: int4 is written as int8.

namespace rung::cli {

// rung has no int64. Where a model has one, it is held as int32 with one more axis, of 2: the same bytes.
enum class Int64 { kNone, kAsPairs };

// Reads versions 1 to 3, in either byte order, in C or Fortran order.
absl::StatusOr<HostTensor> ReadNpy(std::istream& in, Int64 int64 = Int64::kNone);
absl::StatusOr<HostTensor> ReadNpyFile(const std::string& path, Int64 int64 = Int64::kNone);

// A failure leaves what was at `path` as it was.
absl::Status WriteNpyFile(const std::string& path, const HostTensor& tensor, Int64 int64 = Int64::kNone);

}  // namespace rung::cli
