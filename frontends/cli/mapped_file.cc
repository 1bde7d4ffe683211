#include <rung/cli/mapped_file.h>

#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

namespace rung::cli {

absl::StatusOr<MappedFile> MappedFile::Open(const std::string& path) {
  const std::string failure = "cannot read " + path;
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) return absl::ErrnoToStatus(errno, failure);
  const absl::Cleanup closer = [descriptor] { close(descriptor); };
  struct stat status = {};
  if (fstat(descriptor, &status) != 0) return absl::ErrnoToStatus(errno, failure);
  if (!S_ISREG(status.st_mode)) return Invalid(failure, ": it is not a regular file");
  MappedFile file;
  const size_t size = file.size_ = status.st_size;
  if (size == 0) return file;
  void* data = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  if (data == MAP_FAILED) return absl::ErrnoToStatus(errno, failure);
  file.data_.reset(static_cast<std::byte*>(data), [size](std::byte* start) { munmap(start, size); });
  return file;
}

}  // namespace rung::cli
