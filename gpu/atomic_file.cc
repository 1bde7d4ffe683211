#include <rung/gpu/atomic_file.h>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <random>

namespace rung {
namespace {

namespace fs = std::filesystem;

// Returns 0 or an errno.
int WriteAndClose(int file, std::initializer_list<absl::string_view> pieces) {
  int error = 0;
  for (absl::string_view rest : pieces) {
    while (!rest.empty() && error == 0) {
      const ssize_t written = write(file, rest.data(), rest.size());
      if (written >= 0) rest.remove_prefix(written);
      if (written < 0 && errno != EINTR) error = errno;
    }
  }
  return close(file) != 0 && error == 0 ? errno : error;
}

int Replace(fs::path path, std::initializer_list<absl::string_view> pieces) {
  struct stat old = {};
  const bool exists = stat(path.c_str(), &old) == 0;
  if (!exists && errno != ENOENT) return errno;
  if (exists && !S_ISREG(old.st_mode)) {
    const int file = open(path.c_str(), O_WRONLY | O_CLOEXEC);
    return file < 0 ? errno : WriteAndClose(file, pieces);
  }
  if (exists && access(path.c_str(), W_OK) != 0) return errno;
  for (std::error_code ignored; fs::is_symlink(path, ignored);)
    path = path.parent_path() / fs::read_symlink(path, ignored);

  const fs::path temporary =
      path.parent_path() / absl::StrCat(".", absl::Hex(std::random_device()()), ".rung");
  const int file = open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (file < 0) return errno;
  if (exists) fchmod(file, old.st_mode & 0777);
  int error = WriteAndClose(file, pieces);
  if (error == 0 && rename(temporary.c_str(), path.c_str()) != 0) error = errno;
  if (error != 0) unlink(temporary.c_str());
  return error;
}

}  // namespace

absl::Status WriteFileAtomically(const fs::path& path, std::initializer_list<absl::string_view> pieces) {
  const int error = Replace(path, pieces);
  return error == 0 ? absl::OkStatus() : absl::ErrnoToStatus(error, "cannot write " + path.string());
}

}  // namespace rung
