#include <rung/litert/flat_file.h>

#include <algorithm>
#include <bit>

namespace rung::litert {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr int kWord = 4;
// A vtable starts with its own size and its table's.
constexpr int kVtableHeader = 4;
// A longer file keeps the rest outside its FlatBuffer.
constexpr size_t kLongestFlatBuffer = INT32_MAX - 1;

int64_t VtableOf(std::span<const std::byte> bytes, int64_t table) {
  return table - Load<int32_t>(bytes, table);
}

}  // namespace

// Tables are counted here, not by the verifier, so that the limit can be named.
FlatFile::FlatFile(std::span<const std::byte> bytes, FileLayout* layout)
    : bytes_(bytes),
      verifier_(At(0), std::min(bytes.size(), kLongestFlatBuffer), UINT32_MAX, UINT32_MAX),
      layout_(layout) {
  if (reinterpret_cast<uintptr_t>(bytes.data()) % kWord != 0)
    status_ = Invalid("its bytes are not aligned to 4");
}

void FlatFile::Fail(const char* what, int64_t position) {
  status_.Update(Invalid("the file is truncated or damaged: ", what, " at byte ", position,
                         " does not fit its ", bytes_.size(), " bytes"));
}

bool FlatFile::Charge(int64_t copied_bytes) {
  copied_bytes_ += copied_bytes;
  if (status_.ok() && copied_bytes_ > std::ssize(bytes_) + kCopyAllowance) {
    status_ = OverLimit(
        "names, shapes and lists are shared so often that they are over the limit of the file's size plus ",
        kCopyAllowance >> 20, " MiB");
  }
  return status_.ok();
}

void FlatFile::NoteObject(int64_t begin, int64_t size) {
  if (layout_ != nullptr) layout_->objects.push_back({begin, begin + size});
}

void FlatFile::NoteData(int64_t begin, int64_t size) {
  if (layout_ != nullptr) layout_->data.push_back({begin, begin + size});
}

int64_t FlatFile::TryReference(int64_t position) const {
  const int64_t distance = verifier_.VerifyOffset(static_cast<size_t>(position));
  return distance == 0 || distance % kWord != 0 ? 0 : position + distance;
}

FlatTable FlatFile::TryTable(int64_t position) {
  const bool is_table = verifier_.VerifyTableStart(At(position)) && verifier_.EndTable() &&
                        Load<uint16_t>(bytes_, VtableOf(bytes_, position)) >= kVtableHeader;
  return {this, is_table ? position : 0, 0};
}

int64_t FlatFile::Follow(int64_t position) {
  if (!status_.ok()) return 0;
  const int64_t target = TryReference(position);
  if (target == 0) Fail("a reference", position);
  if (layout_ != nullptr) layout_->references.push_back({position, target});
  return target;
}

FlatTable FlatFile::TableFrom(int64_t referrer) {
  if (++tables_ > kMaxTables)
    status_.Update(OverLimit("the file is over the limit of ", kMaxTables, " tables"));
  const int64_t position = Follow(referrer);
  if (position != 0 && !TryTable(position)) Fail("a table", position);
  if (!status_.ok()) return {this, 0, referrer};
  const int64_t vtable = VtableOf(bytes_, position);
  const int size = Load<uint16_t>(bytes_, vtable + 2);
  if (size < kWord || size > std::ssize(bytes_) - position) {
    Fail("a table", position);
    return {this, 0, referrer};
  }
  NoteObject(position, size);
  NoteObject(vtable, Load<uint16_t>(bytes_, vtable));
  NoteData(vtable, Load<uint16_t>(bytes_, vtable));
  if (layout_ != nullptr) layout_->vtable_links.push_back({position, vtable});
  return {this, position, referrer};
}

FlatTable FlatFile::Root() {
  // The file starts with the reference to its root, and its identifier.
  NoteObject(0, 2 * kWord);
  NoteData(kWord, kWord);
  return TableFrom(0);
}

int FlatTable::FieldCount() const {
  if (position_ == 0) return 0;
  return (Load<uint16_t>(file_->bytes_, VtableOf(file_->bytes_, position_)) - kVtableHeader) / 2;
}

int64_t FlatTable::PositionOf(int field) const {
  if (field >= FieldCount()) return 0;
  const int offset = reinterpret_cast<const flatbuffers::Table*>(file_->At(position_))
                         ->GetOptionalFieldOffset(flatbuffers::FieldIndexToOffset(field));
  return offset == 0 ? 0 : position_ + offset;
}

int64_t FlatTable::CheckedPosition(int field, int size) const {
  const int64_t position = PositionOf(field);
  if (position == 0 || !file_->status_.ok()) return 0;
  if (!file_->verifier_.VerifyFieldStruct(file_->At(position_), position - position_, size, size)) {
    file_->Fail("a field", position);
    return 0;
  }
  return position;
}

int64_t FlatTable::TargetOf(int field) const {
  const int64_t position = CheckedPosition(field, kWord);
  return position == 0 ? 0 : file_->Follow(position);
}

std::span<const std::byte> FlatTable::Elements(int field, int element_size) const {
  const int64_t vector = TargetOf(field);
  if (vector == 0) return {};
  size_t end = 0;
  if (!file_->verifier_.VerifyVectorOrString(file_->At(vector), element_size, &end)) {
    file_->Fail("a vector", vector);
    return {};
  }
  file_->NoteObject(vector, end - vector);
  return file_->bytes_.first(end).subspan(vector + kWord);
}

std::span<const std::byte> FlatTable::Bytes(int field, int element_size) const {
  const std::span<const std::byte> bytes = Elements(field, element_size);
  if (bytes.data() != nullptr)
    file_->NoteData(bytes.data() - file_->bytes_.data() - kWord, kWord + std::ssize(bytes));
  return bytes;
}

std::string FlatTable::String(int field) const {
  const std::span<const std::byte> text = Bytes(field);
  if (text.data() == nullptr || !file_->Charge(std::ssize(text))) return "";
  const int64_t begin = text.data() - file_->bytes_.data();
  if (!file_->verifier_.VerifyString(reinterpret_cast<const flatbuffers::String*>(file_->At(begin - kWord))))
    file_->Fail("a string", begin - kWord);
  file_->NoteObject(begin + std::ssize(text), 1);
  return {reinterpret_cast<const char*>(text.data()), text.size()};
}

FlatTable FlatTable::Table(int field) const {
  const int64_t position = CheckedPosition(field, kWord);
  return position == 0 ? FlatTable(file_, 0, 0) : file_->TableFrom(position);
}

std::vector<FlatTable> FlatTable::Tables(int field) const {
  const std::span<const std::byte> references = Elements(field, kWord);
  std::vector<FlatTable> tables;
  for (size_t i = 0; i < references.size() && file_->status_.ok(); i += kWord)
    tables.push_back(file_->TableFrom(&references[i] - file_->bytes_.data()));
  if (!file_->status_.ok()) tables.clear();
  return tables;
}

std::optional<std::span<const std::byte>> FlatTable::OutsideBytes(int offset_field) const {
  const auto load = [&](int field) {
    const int64_t position = CheckedPosition(field, sizeof(uint64_t));
    return position == 0 ? 0 : Load<uint64_t>(file_->bytes_, position);
  };
  const uint64_t offset = load(offset_field);
  const uint64_t size = load(offset_field + 1);
  // Writers put 1 where they have nothing to place.
  if (offset <= 1) return std::nullopt;
  const std::span<const std::byte> bytes = file_->bytes_;
  if (offset > bytes.size() || size > bytes.size() - offset) {
    file_->Fail("the data given by the offset", PositionOf(offset_field));
    return std::nullopt;
  }
  if (file_->layout_ != nullptr) {
    const ByteRange range = {static_cast<int64_t>(offset), static_cast<int64_t>(offset + size)};
    file_->layout_->outside.push_back({range, PositionOf(offset_field), PositionOf(offset_field + 1)});
  }
  return bytes.subspan(offset, size);
}

void FlatTable::NoteKnownFields(const char* kind, int count) const {
  if (file_->layout_ == nullptr || !file_->Charge(std::max(0, FieldCount() - count))) return;
  for (int field = count; field < FieldCount(); ++field) {
    if (Has(field)) {
      file_->layout_->unknown_field = absl::StrCat("field ", field, " of ", kind);
      return;
    }
  }
}

void FlatTable::NoteOpaque() const {
  if (file_->layout_ != nullptr && position_ != 0) file_->layout_->opaque_tables.push_back(position_);
}

}  // namespace rung::litert
