#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rung {

// 32 hexadecimal digits of a hash.
std::string Digest(std::string_view bytes, uint64_t seed = 0);

// Disposable byte strings in a folder that processes may share. Nothing here fails: an entry that is
// missing, damaged or another key's is a miss, and one that cannot be written is dropped.
class DiskCache {
 public:
  struct Entry {
    std::string key;
    std::string value;
  };

  // An empty `folder` keeps nothing. Past `limit_bytes`, the entries unused for longest are deleted.
  DiskCache(std::filesystem::path folder, int64_t limit_bytes, bool is_read_only = false)
      : folder_(std::move(folder)), limit_bytes_(limit_bytes), is_read_only_(is_read_only) {}

  // Whether Store keeps anything.
  bool enabled() const { return !folder_.empty() && !is_read_only_; }
  std::optional<std::string> Load(const std::string& key) const;
  void Store(const std::string& key, const std::string& value) const { StoreAll({{key, value}}); }
  // Makes room once for all, as that reads the whole folder. Stops at the first that would pass the limit.
  void StoreAll(const std::vector<Entry>& offered) const;

  std::filesystem::path PathOf(const std::string& key) const;

 private:
  void TrimTo(int64_t bytes) const;

  std::filesystem::path folder_;
  int64_t limit_bytes_;
  bool is_read_only_;
};

}  // namespace rung
