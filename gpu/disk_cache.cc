#include <rung/gpu/disk_cache.h>

#include <rung/gpu/atomic_file.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <fstream>
#include <vector>

namespace rung {
namespace {

namespace fs = std::filesystem;

// An entry is its checksum, then its value. Unfinished writes end in the same extension, so TrimTo takes
// them too.
constexpr const char* kExtension = ".rung";
constexpr size_t kChecksumLength = 32;

std::string Digest(absl::string_view bytes, uint64_t seed) {
  const XXH128_hash_t hash = XXH3_128bits_withSeed(bytes.data(), bytes.size(), seed);
  return absl::StrCat(absl::Hex(hash.high64, absl::kZeroPad16), absl::Hex(hash.low64, absl::kZeroPad16));
}

// It depends on the key, so an entry under the wrong name fails it.
std::string Checksum(const std::string& key, absl::string_view value) {
  return Digest(value, XXH3_64bits(key.data(), key.size()));
}

}  // namespace

fs::path DiskCache::PathOf(const std::string& key) const { return folder_ / (Digest(key, 0) + kExtension); }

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

void DiskCache::Store(const std::string& key, const std::string& value) const {
  const int64_t room = limit_bytes_ - static_cast<int64_t>(kChecksumLength + value.size());
  if (!enabled() || room < 0) return;
  std::error_code error;
  // Entries are code that the driver will run, so nobody else may write them.
  if (fs::create_directories(folder_, error)) fs::permissions(folder_, fs::perms::owner_all, error);
  // Whatever is there is stale or damaged, and may not even be a file.
  fs::remove(PathOf(key), error);
  // Before, as the process may not live to do it after; and after, as others may have taken the same room.
  TrimTo(room);
  if (WriteFileAtomically(PathOf(key), {Checksum(key, value), value}).ok()) TrimTo(limit_bytes_);
}

void DiskCache::TrimTo(int64_t bytes) const {
  struct Entry {
    fs::file_time_type used;
    uintmax_t bytes;
    fs::path path;
  };
  std::vector<Entry> entries;
  std::error_code error;
  for (fs::directory_iterator it(folder_, error); !error && it != fs::directory_iterator();
       it.increment(error)) {
    std::error_code gone;
    Entry entry = {it->last_write_time(gone), it->file_size(gone), it->path()};
    if (!gone && entry.path.extension() == kExtension) entries.push_back(std::move(entry));
  }
  std::sort(entries.begin(), entries.end(), [](const Entry& a, const Entry& b) { return a.used > b.used; });
  uintmax_t total = 0;
  for (const Entry& entry : entries) {
    total += entry.bytes;
    if (std::cmp_greater(total, bytes)) fs::remove(entry.path, error);
  }
}

}  // namespace rung
