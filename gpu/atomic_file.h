#pragma once

#include <rung/base/status.h>

#include <filesystem>
#include <initializer_list>

namespace rung {

// Makes `path` hold the pieces, joined. Whatever fails, it holds either them or what it held before. A link
// is followed and an existing file keeps its permissions; a pipe or a device is simply written to.
absl::Status WriteFileAtomically(const std::filesystem::path& path,
                                 std::initializer_list<absl::string_view> pieces);

}  // namespace rung
