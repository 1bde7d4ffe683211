#include <rung/gpu/disk_cache.h>

#include <fuzzer/FuzzedDataProvider.h>

#include <cstdlib>
#include <fstream>

#include "../support/temporary_folder.h"

namespace rung {
namespace {

std::string Contents(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

// The fuzzer learns checksums, so it can forge an entry. But only what Store would write may load.
void CheckLoad(const DiskCache& cache, const std::string& key) {
  const std::optional<std::string> value = cache.Load(key);
  if (!value) return;
  const std::string found = Contents(cache.PathOf(key));
  cache.Store(key, *value);
  if (Contents(cache.PathOf(key)) != found) std::abort();
}

}  // namespace

// Stores an entry, damages it, and gives it another key's name.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const test::TemporaryFolder folder;
  const DiskCache cache(folder.path(), 1 << 20);
  FuzzedDataProvider input(data, size);
  const std::string key = input.ConsumeRandomLengthString();
  const std::string value = input.ConsumeRandomLengthString();
  cache.Store(key, value);
  if (cache.Load(key) != value) std::abort();

  const std::filesystem::path path = cache.PathOf(key);
  const auto length = input.ConsumeIntegralInRange<uintmax_t>(0, std::filesystem::file_size(path) + 8);
  std::filesystem::resize_file(path, length);
  std::fstream file(path, std::ios::in | std::ios::out | std::ios::binary);
  file.seekp(input.ConsumeIntegralInRange<std::streamoff>(0, length));
  file << input.ConsumeRandomLengthString() << std::flush;
  CheckLoad(cache, key);

  const std::string other_key = key + "+";
  std::filesystem::rename(path, cache.PathOf(other_key));
  CheckLoad(cache, other_key);
  std::filesystem::remove(cache.PathOf(other_key));
  return 0;
}

}  // namespace rung
