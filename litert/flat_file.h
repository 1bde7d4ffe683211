#pragma once

#include <rung/base/status.h>

#include <flatbuffers/flatbuffers.h>

#include <cstring>
#include <optional>
#include <span>
#include <vector>

// Checked access to a FlatBuffer by field number. Positions count bytes from the start of the file.
namespace rung::litert {

struct ByteRange {
  int64_t begin = 0;
  int64_t end = 0;

  auto operator<=>(const ByteRange&) const = default;  // NOLINT(modernize-use-nullptr): it misreads <=>
};

// All that was read from a file, and all in it that depends on where things lie.
struct FileLayout {
  // The word at `from` holds the distance to `to`.
  struct Link {
    int64_t from = 0;
    int64_t to = 0;
  };
  // Bytes past the FlatBuffer, and the positions of the 64-bit fields that give their offset and size.
  struct Outside {
    ByteRange range;
    int64_t offset_field = 0;
    int64_t size_field = 0;
  };

  // Tables, vtables, vectors and strings.
  std::vector<ByteRange> objects;
  // Those of them, and those fields, that hold no offset and so must not change.
  std::vector<ByteRange> data;
  std::vector<Link> references;
  std::vector<Link> vtable_links;
  std::vector<Outside> outside;
  // Tables of which any field may be a reference.
  std::vector<int64_t> opaque_tables;
  // Names a field that rung does not know, in a table that is not opaque. Empty if there is none.
  std::string unknown_field;
};

// `bytes` holds a T at `position`, aligned or not.
template <typename T>
T Load(std::span<const std::byte> bytes, int64_t position) {
  T value;
  std::memcpy(&value, bytes.data() + position, sizeof value);
  return value;
}

template <typename T>
std::vector<T> CopyAs(std::span<const std::byte> bytes) {
  std::vector<T> values(bytes.size() / sizeof(T));
  if (!values.empty()) std::memcpy(values.data(), bytes.data(), values.size() * sizeof(T));
  return values;
}

class FlatFile;

// An absent table has no fields. A field that fails its checks reads as absent, and sets the file's status.
class FlatTable {
 public:
  explicit operator bool() const { return position_ != 0; }
  int64_t position() const { return position_; }
  // The position of the reference that led here.
  int64_t referrer() const { return referrer_; }

  // The vtable's entries; not all need be present.
  int FieldCount() const;
  // 0 if the field is absent.
  int64_t PositionOf(int field) const;
  bool Has(int field) const { return PositionOf(field) != 0; }

  template <typename T>
  T Scalar(int field, T absent = 0) const;
  bool Flag(int field) const { return Scalar<uint8_t>(field) != 0; }
  // A vector's elements, in place.
  std::span<const std::byte> Bytes(int field, int element_size = 1) const;
  template <typename T>
  std::vector<T> Vector(int field) const;
  std::string String(int field) const;
  FlatTable Table(int field) const;
  std::vector<FlatTable> Tables(int field) const;
  // Bytes given by a 64-bit offset from the start of the file, and a size in the next field.
  std::optional<std::span<const std::byte>> OutsideBytes(int offset_field) const;

  // For the layout: that the schema known to rung has `count` fields in a table of this kind; or that it has
  // not read all the fields, and does not know which are references.
  void NoteKnownFields(const char* kind, int count) const;
  void NoteOpaque() const;

 private:
  friend class FlatFile;
  FlatTable(FlatFile* file, int64_t position, int64_t referrer)
      : file_(file), position_(position), referrer_(referrer) {}

  int64_t CheckedPosition(int field, int size) const;
  int64_t TargetOf(int field) const;
  std::span<const std::byte> Elements(int field, int element_size) const;

  FlatFile* file_;
  int64_t position_;
  int64_t referrer_;
};

// A table or vector may be referred to any number of times, so reading has a budget: kMaxTables tables, and
// copies of as many bytes as the file has, plus kCopyAllowance.
class FlatFile {
 public:
  static constexpr int64_t kMaxTables = 500'000;
  static constexpr int64_t kCopyAllowance = int64_t{16} << 20;

  // `bytes` is aligned to 4. What is read is added to `layout`, if there is one.
  explicit FlatFile(std::span<const std::byte> bytes, FileLayout* layout = nullptr);

  std::span<const std::byte> bytes() const { return bytes_; }
  // The first failure. After it, everything reads as absent.
  const absl::Status& status() const { return status_; }

  FlatTable Root();

  // For bytes that may be something else, so these are no failure. The target of the reference at `position`,
  // or 0; the table at `position`, or an absent one.
  int64_t TryReference(int64_t position) const;
  FlatTable TryTable(int64_t position);

  // Counts a copy against the budget. Returns whether reading may go on.
  bool Charge(int64_t copied_bytes);

 private:
  friend class FlatTable;

  const uint8_t* At(int64_t position) const {
    return reinterpret_cast<const uint8_t*>(bytes_.data()) + position;
  }
  void Fail(const char* what, int64_t position);
  void NoteObject(int64_t begin, int64_t size);
  void NoteData(int64_t begin, int64_t size);
  int64_t Follow(int64_t position);
  FlatTable TableFrom(int64_t referrer);

  std::span<const std::byte> bytes_;
  flatbuffers::Verifier verifier_;
  FileLayout* layout_;
  absl::Status status_;
  int64_t tables_ = 0;
  int64_t copied_bytes_ = 0;
};

template <typename T>
T FlatTable::Scalar(int field, T absent) const {
  const int64_t position = CheckedPosition(field, sizeof(T));
  if (position == 0) return absent;
  file_->NoteData(position, sizeof(T));
  return Load<T>(file_->bytes_, position);
}

template <typename T>
std::vector<T> FlatTable::Vector(int field) const {
  const std::span<const std::byte> bytes = Bytes(field, sizeof(T));
  return file_->Charge(std::ssize(bytes)) ? CopyAs<T>(bytes) : std::vector<T>();
}

}  // namespace rung::litert
