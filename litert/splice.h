#pragma once

#include <rung/litert/flat_file.h>

#include <string>

// Rewrites a file by moving its bytes and correcting the offsets between them. Unlike rebuilding, this keeps
// what rung does not understand.
namespace rung::litert {

struct FileEdits {
  // The bytes of a buffer, inside or past the FlatBuffer, and the fewer bytes to put there.
  struct Contents {
    ByteRange old;
    std::vector<int8_t> bytes;
  };
  // Points the reference at `referrer` to position `table` of `tables`.
  struct Replacement {
    int64_t referrer = 0;
    int64_t table = 0;
  };

  std::vector<Contents> contents;
  // New tables, which refer to nothing else, as a finished FlatBuffer.
  std::span<const uint8_t> tables;
  std::vector<Replacement> replacements;
};

// `layout` is ReadModel's. Refuses a file in which something would not survive the move.
absl::StatusOr<std::string> Splice(std::span<const std::byte> file, FileLayout layout, FileEdits edits);

}  // namespace rung::litert
