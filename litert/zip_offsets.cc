#include <rung/litert/zip_offsets.h>

#include <algorithm>

namespace rung::litert {
namespace {

// The record that ends an archive, but for a comment.
struct End {
  static constexpr uint32_t kMark = 0x06054b50;
  enum { kDirectorySize = 12, kDirectoryOffset = 16, kCommentSize = 20, kSize = 22 };
};
// An entry of the directory. A name, an extra part and a comment follow it; their sizes are at kSizes.
struct Entry {
  static constexpr uint32_t kMark = 0x02014b50;
  enum { kSizes = 28, kMemberOffset = 42, kSize = 46 };
};
// Stands just before the End in the 64-bit format.
struct Locator {
  static constexpr uint32_t kMark = 0x07064b50;
  enum { kSize = 20 };
};

std::optional<int64_t> FindEnd(std::span<const std::byte> file, int64_t from) {
  const int64_t last = std::ssize(file) - End::kSize;
  for (int64_t at = last; at >= std::max(from, last - UINT16_MAX); --at) {
    if (Load<uint32_t>(file, at) == End::kMark && Load<uint16_t>(file, at + End::kCommentSize) <= last - at)
      return at;
  }
  return std::nullopt;
}

}  // namespace

absl::StatusOr<ZipOffsets> FindZipOffsets(std::span<const std::byte> file, int64_t from) {
  const std::optional<int64_t> end = FindEnd(file, from);
  if (!end) return ZipOffsets{std::ssize(file)};
  if (*end - Locator::kSize >= from && Load<uint32_t>(file, *end - Locator::kSize) == Locator::kMark)
    return Invalid("the appended zip archive is in the 64-bit format");
  const absl::Status damaged = Invalid("the appended zip archive is damaged");
  const int64_t directory = *end - Load<uint32_t>(file, *end + End::kDirectorySize);
  // An archive that was simply concatenated counts from its own start.
  const int64_t origin = directory - Load<uint32_t>(file, *end + End::kDirectoryOffset);
  if (directory < from || origin < 0) return damaged;

  ZipOffsets zip = {directory, {*end + End::kDirectoryOffset}};
  for (int64_t entry = directory; entry != *end;) {
    if (entry > *end - Entry::kSize || Load<uint32_t>(file, entry) != Entry::kMark) return damaged;
    const int64_t member = origin + Load<uint32_t>(file, entry + Entry::kMemberOffset);
    if (member < from || member > directory) return damaged;
    zip.begin = std::min(zip.begin, member);
    zip.fields.push_back(entry + Entry::kMemberOffset);
    int64_t size = Entry::kSize;
    for (const int part : {0, 2, 4}) size += Load<uint16_t>(file, entry + Entry::kSizes + part);
    entry += size;
  }
  if (origin != 0) zip.fields.clear();
  return zip;
}

}  // namespace rung::litert
