#pragma once

#include <rung/litert/flat_file.h>

namespace rung::litert {

// What moving a zip archive at the end of a file must know.
struct ZipOffsets {
  // Where the archive starts. The size of the file if there is none.
  int64_t begin = 0;
  // The positions of its 32-bit fields that count from the start of the file.
  std::vector<int64_t> fields;
};

// Looks at or after `from`. Refuses an archive that is damaged or in the 64-bit format.
absl::StatusOr<ZipOffsets> FindZipOffsets(std::span<const std::byte> file, int64_t from);

}  // namespace rung::litert
