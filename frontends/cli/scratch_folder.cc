#include <rung/cli/scratch_folder.h>

#include <cerrno>
#include <cstdlib>

namespace rung::cli {

absl::StatusOr<ScratchFolder> MakeScratchFolder(const std::filesystem::path& parent) {
  std::string name = parent / ".rung-XXXXXX";
  if (mkdtemp(name.data()) == nullptr)
    return absl::ErrnoToStatus(errno, "cannot write in " + parent.string());
  return ScratchFolder(new std::filesystem::path(name), [](const std::filesystem::path* path) {
    std::error_code ignored;
    std::filesystem::remove_all(*path, ignored);
    delete path;
  });
}

}  // namespace rung::cli
