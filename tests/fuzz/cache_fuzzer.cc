#include <rung/gpu/disk_cache.h>

#include <fuzzer/FuzzedDataProvider.h>

#include <cstdlib>
#include <fstream>

#include "../support/temporary_folder.h"

// Stores an entry and damages it. Loading must give what was stored, or nothing.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const rung::test::TemporaryFolder folder;
  const rung::DiskCache cache(folder.path(), 1 << 20);
  FuzzedDataProvider input(data, size);
  const std::string key = input.ConsumeRandomLengthString();
  const std::string value = input.ConsumeRandomLengthString();
  cache.Store(key, value);
  if (cache.Load(key) != value) std::abort();

  const std::filesystem::path path = cache.PathOf(key);
  const uintmax_t length = input.ConsumeIntegralInRange<uintmax_t>(0, std::filesystem::file_size(path) + 8);
  std::filesystem::resize_file(path, length);
  std::fstream(path, std::ios::in | std::ios::out | std::ios::binary)
          .seekp(input.ConsumeIntegralInRange<std::streamoff>(0, length))
      << input.ConsumeRandomLengthString();
  if (cache.Load(key).value_or(value) != value) std::abort();

  const std::string other_key = key + "+";
  std::filesystem::rename(path, cache.PathOf(other_key));
  if (cache.Load(other_key)) std::abort();
  std::filesystem::remove(cache.PathOf(other_key));
  return 0;
}
