#pragma once

#include <rung/base/status.h>

#include <filesystem>
#include <memory>

namespace rung::cli {

// The path of a folder that is deleted, with all in it, when the last copy goes.
using ScratchFolder = std::shared_ptr<const std::filesystem::path>;

absl::StatusOr<ScratchFolder> MakeScratchFolder(const std::filesystem::path& parent);

}  // namespace rung::cli
