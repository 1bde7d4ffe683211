#pragma once

#include <rung/litert/flat_file.h>
#include <rung/litert/model.h>

namespace rung::litert {

// From a Tensor table and the bytes of the model's buffers. A failure of the file's own is left in its
// status.
absl::StatusOr<Tensor> ReadTensor(const FlatTable& table,
                                  std::span<const std::span<const std::byte>> buffers);

// Refuses an `index` that is not one of `count` things of this kind.
absl::Status CheckIndex(const char* kind, int64_t index, size_t count);

}  // namespace rung::litert
