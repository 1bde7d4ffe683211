#include <rung/gpu/disk_cache.h>

#include <rung/gpu/atomic_file.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <fstream>
#include <span>

namespace rung {
namespace {

namespace fs = std::filesystem;

// An entry is its checksum, then its value. Unfinished writes end in the same extension, so TrimTo takes
// them too.
constexpr const char* kExtension = ".rung";
constexpr size_t kChecksumLength = 32;

// It depends on the key, so an entry under the wrong name fails it.
std::string Checksum(const std::string& key, const std::string& value) {
  return Digest(value, XXH3_64bits(key.data(), key.size()));
}

}  // namespace

std::string Digest(std::string_view bytes, uint64_t seed) {
  const XXH128_hash_t hash = XXH3_128bits_withSeed(bytes.data(), bytes.size(), seed);
  return absl::StrCat(absl::Hex(hash.high64, absl::kZeroPad16), absl::Hex(hash.low64, absl::kZeroPad16));
}

fs::path DiskCache::PathOf(const std::string& key) const { return folder_ / (Digest(key) + kExtension); }

std::optional<std::string> DiskCache::Load(const std::string& key) const {
  if (folder_.empty()) return std::nullopt;
  const fs::path path = PathOf(key);
  std::error_code error;
  const uintmax_t size = fs::file_size(path, error);
  if (error || size < kChecksumLength || std::cmp_greater(size, limit_bytes_)) return std::nullopt;
  std::string entry(size, '\0');
  if (!std::ifstream(path, std::ios::binary).read(entry.data(), std::ssize(entry))) return std::nullopt;
  std::string value = entry.substr(kChecksumLength);
  if (!entry.starts_with(Checksum(key, value))) return std::nullopt;
  if (!is_read_only_) fs::last_write_time(path, fs::file_time_type::clock::now(), error);
  return value;
}

void DiskCache::StoreAll(const std::vector<Entry>& offered) const {
  int64_t room = limit_bytes_;
  size_t fitting = 0;
  for (; fitting < offered.size(); ++fitting) {
    const auto bytes = static_cast<int64_t>(kChecksumLength + offered[fitting].value.size());
    if (bytes > room) break;
    room -= bytes;
  }
  if (!enabled() || fitting == 0) return;
  const std::span entries(offered.data(), fitting);
  std::error_code error;
  // Entries are code that the driver will run, so nobody else may write them.
  if (fs::create_directories(folder_, error)) fs::permissions(folder_, fs::perms::owner_all, error);
  // Whatever is there is stale or damaged, and may not even be a file.
  for (const auto& [key, value] : entries) fs::remove(PathOf(key), error);
  // Before, as the process may not live to do it after; and after, as others may have taken the same room.
  TrimTo(room);
  for (const auto& [key, value] : entries) {
    if (!WriteFileAtomically(PathOf(key), {Checksum(key, value), value}).ok()) break;
  }
  TrimTo(limit_bytes_);
}

void DiskCache::TrimTo(int64_t bytes) const {
  struct File {
    fs::file_time_type used;
    uintmax_t bytes;
    fs::path path;
  };
  std::vector<File> files;
  std::error_code error;
  for (fs::directory_iterator it(folder_, error); !error && it != fs::directory_iterator();
       it.increment(error)) {
    std::error_code gone;
    File file = {it->last_write_time(gone), it->file_size(gone), it->path()};
    if (!gone && file.path.extension() == kExtension) files.push_back(std::move(file));
  }
  std::sort(files.begin(), files.end(), [](const File& a, const File& b) { return a.used > b.used; });
  uintmax_t total = 0;
  for (const File& file : files) {
    total += file.bytes;
    if (std::cmp_greater(total, bytes)) fs::remove(file.path, error);
  }
}

}  // namespace rung
