#include <rung/litert/splice.h>

#include <rung/base/shape.h>
#include <rung/litert/zip_offsets.h>

#include <algorithm>
#include <set>

namespace rung::litert {
namespace {

constexpr int kWord = 4;
constexpr int kLongWord = 8;
// Bytes move by multiples of this, so that they stay aligned.
constexpr int64_t kAlignment = 64;

// Ranges that may overlap.
class RangeSet {
 public:
  explicit RangeSet(std::vector<ByteRange> ranges) : ranges_(std::move(ranges)) {
    std::sort(ranges_.begin(), ranges_.end());
    ranges_.erase(std::unique(ranges_.begin(), ranges_.end()), ranges_.end());
    for (const ByteRange& range : ranges_) reach_.push_back(std::max(reach_.back(), range.end));
  }

  int64_t end() const { return reach_.back(); }
  bool HasStart(int64_t position) const { return CountBefore(position + 1) > CountBefore(position); }
  bool Overlaps(ByteRange range) const { return reach_[CountBefore(range.end)] > range.begin; }
  bool Covers(ByteRange range) const { return reach_[CountBefore(range.begin + 1)] >= range.end; }
  bool Has(ByteRange range) const { return std::binary_search(ranges_.begin(), ranges_.end(), range); }
  // Whether `range` is one of them, and no other overlaps it.
  bool HasAlone(ByteRange range) const {
    const size_t before = CountBefore(range.begin);
    return Has(range) && reach_[before] <= range.begin && CountBefore(range.end) == before + 1;
  }

 private:
  size_t CountBefore(int64_t position) const {
    return std::lower_bound(ranges_.begin(), ranges_.end(), ByteRange{position, 0}) - ranges_.begin();
  }

  std::vector<ByteRange> ranges_;
  // The greatest end among the first n.
  std::vector<int64_t> reach_ = {0};
};

// The spans of everything that may be an offset within opaque tables, or within what they may refer to. A
// number cannot be told from an offset, so none is corrected; instead no bytes are cut or added within a
// span.
class SpanFinder {
 public:
  SpanFinder(std::span<const std::byte> bytes, const RangeSet& known, int64_t tail)
      : file_(bytes.first(tail)), known_(known) {}

  absl::StatusOr<std::vector<ByteRange>> Find(const std::vector<int64_t>& opaque_tables) {
    for (const int64_t table : opaque_tables) {
      if (seen_.insert(table).second) TryFields(file_.TryTable(table));
    }
    while (!pending_.empty()) {
      const int64_t object = pending_.back();
      pending_.pop_back();
      TryAsTable(object);
      TryAsList(object);
    }
    RUNG_RETURN_IF_ERROR(file_.status());
    return std::move(spans_);
  }

 private:
  bool IsKnown(int64_t position) const { return known_.Overlaps({position, position + 1}); }

  bool TryReference(int64_t position) {
    const int64_t target = file_.TryReference(position);
    if (target == 0 || (IsKnown(target) && !known_.HasStart(target))) return false;
    spans_.push_back({position, target + 1});
    if (!IsKnown(target) && seen_.insert(target).second) pending_.push_back(target);
    return true;
  }

  void TryFields(const FlatTable& table) {
    for (int field = 0; field < table.FieldCount() && file_.Charge(2); ++field) {
      if (table.Has(field)) TryReference(table.PositionOf(field));
    }
  }

  void TryAsTable(int64_t position) {
    const FlatTable table = file_.TryTable(position);
    if (!table) return;
    const int64_t vtable = position - Load<int32_t>(file_.bytes(), position);
    if (IsKnown(vtable) && !known_.HasStart(vtable)) return;
    spans_.push_back({std::min(position, vtable), std::max(position, vtable) + 1});
    TryFields(table);
  }

  void TryAsList(int64_t position) {
    if (position + kWord > std::ssize(file_.bytes())) return;
    const int64_t count = Load<uint32_t>(file_.bytes(), position);
    for (int64_t i = 1; i <= count && !IsKnown(position + i * kWord) && file_.Charge(kWord); ++i) {
      if (!TryReference(position + i * kWord)) break;
    }
  }

  FlatFile file_;
  const RangeSet& known_;
  std::set<int64_t> seen_;
  std::vector<int64_t> pending_;
  std::vector<ByteRange> spans_;
};

// A copy of a file with ranges replaced, in the order of their positions.
class EditedFile {
 public:
  explicit EditedFile(std::span<const std::byte> old) : old_(old) {}

  // Puts `bytes` in place of `range`, and zeros after them to make up `size`. Returns where they are.
  int64_t Replace(ByteRange range, std::span<const std::byte> bytes, int64_t size) {
    Append(old_.first(range.begin).subspan(old_ends_.back()));
    const int64_t begin = std::ssize(text_);
    Append(bytes);
    text_.resize(begin + size);
    old_ends_.push_back(range.end);
    shifts_.push_back(std::ssize(text_) - range.end);
    return begin;
  }
  void CopyRest() { Append(old_.subspan(old_ends_.back())); }

  // Where the byte at an old position went.
  int64_t Moved(int64_t position) const {
    return position +
           shifts_[std::upper_bound(old_ends_.begin(), old_ends_.end(), position) - old_ends_.begin() - 1];
  }
  template <typename T>
  void Store(int64_t old_position, int64_t value) {
    const auto stored = static_cast<T>(value);
    std::memcpy(&text_[Moved(old_position)], &stored, sizeof stored);
  }

  std::string Take() { return std::move(text_); }

 private:
  void Append(std::span<const std::byte> bytes) {
    if (!bytes.empty()) text_.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  }

  std::span<const std::byte> old_;
  std::string text_;
  std::vector<int64_t> old_ends_ = {0};
  std::vector<int64_t> shifts_ = {0};
};

class Splicer {
 public:
  Splicer(std::span<const std::byte> file, FileLayout layout, FileEdits edits)
      : file_(file),
        layout_(std::move(layout)),
        edits_(std::move(edits)),
        known_(std::move(layout_.objects)),
        edited_(file) {}

  absl::StatusOr<std::string> Run() {
    if (!layout_.unknown_field.empty()) return Invalid(layout_.unknown_field, " is newer than rung");
    RUNG_RETURN_IF_ERROR(CheckCorrectedWords());
    std::vector<ByteRange> outside_ranges;
    for (const FileLayout::Outside& outside : layout_.outside) {
      if (outside.range.begin == outside.range.end) continue;
      if (outside.range.begin < known_.end())
        return Invalid("data given by an offset lies within the FlatBuffer");
      outside_ranges.push_back(outside.range);
      tail_ = std::min(tail_, outside.range.begin);
    }
    const RangeSet outside(std::move(outside_ranges));
    RUNG_ASSIGN_OR_RETURN(zip_, FindZipOffsets(file_, std::max(known_.end(), outside.end())));
    tail_ = std::min(tail_, zip_.begin);
    RUNG_ASSIGN_OR_RETURN(std::vector<ByteRange> spans,
                          SpanFinder(file_, known_, tail_).Find(layout_.opaque_tables));
    RUNG_RETURN_IF_ERROR(MoveBytes(outside, RangeSet(std::move(spans))));
    RUNG_RETURN_IF_ERROR(CorrectOffsets());
    return edited_.Take();
  }

 private:
  // A file can be readable although a word has two meanings, and then it cannot be corrected.
  absl::Status CheckCorrectedWords() {
    std::vector<ByteRange> corrected;
    for (const auto* links : {&layout_.references, &layout_.vtable_links}) {
      for (const FileLayout::Link& link : *links) corrected.push_back({link.from, link.from + kWord});
    }
    for (const FileLayout::Outside& outside : layout_.outside) {
      for (const int64_t field : {outside.offset_field, outside.size_field}) {
        if (field != 0) corrected.push_back({field, field + kLongWord});
      }
    }
    const RangeSet data(std::move(layout_.data));
    for (const ByteRange& word : corrected) {
      if (data.Overlaps(word) || !known_.Covers(word))
        return Invalid("its tables overlap at byte ", word.begin);
    }
    return absl::OkStatus();
  }

  absl::Status MoveBytes(const RangeSet& outside, const RangeSet& spans) {
    std::sort(edits_.contents.begin(), edits_.contents.end(),
              [](const auto& a, const auto& b) { return a.old < b.old; });
    const auto first_outside = std::partition_point(edits_.contents.begin(), edits_.contents.end(),
                                                    [&](const auto& c) { return c.old.begin < tail_; });
    for (const FileEdits::Contents& contents : std::span(edits_.contents.begin(), first_outside)) {
      const ByteRange vector = {contents.old.begin - kWord, contents.old.end};
      if (!known_.HasAlone(vector)) return Overlap(contents);
      if (spans.Overlaps(vector))
        return Invalid("options that rung does not know may refer across the weights at byte ",
                       contents.old.begin);
      Shrink(contents);
      edited_.Store<uint32_t>(vector.begin, std::ssize(contents.bytes));
    }
    // References only point forward, so the new tables go last: after the known objects, or if there may be
    // others, after those too.
    const int64_t end = spans.end() > known_.end() ? tail_ : known_.end();
    const int64_t padding = RoundUp(edited_.Moved(end), kAlignment) - edited_.Moved(end);
    std::vector<std::byte> tables(padding);
    const std::span<const std::byte> built = std::as_bytes(edits_.tables);
    tables.insert(tables.end(), built.begin(), built.end());
    tables_ = edited_.Replace({end, end}, tables, RoundUp(std::ssize(tables), kAlignment)) + padding;
    if (tables_ + std::ssize(built) >= INT32_MAX)
      return OverLimit("the FlatBuffer would be over the limit of 2 GiB");
    for (const FileEdits::Contents& contents : std::span(first_outside, edits_.contents.end())) {
      if (!outside.HasAlone(contents.old)) return Overlap(contents);
      Shrink(contents);
    }
    edited_.CopyRest();
    return absl::OkStatus();
  }

  static absl::Status Overlap(const FileEdits::Contents& contents) {
    return Invalid("the weights at byte ", contents.old.begin,
                   " share part of their bytes with something else");
  }

  void Shrink(const FileEdits::Contents& contents) {
    const int64_t size = contents.old.end - contents.old.begin;
    edited_.Replace(contents.old, std::as_bytes(std::span(contents.bytes)),
                    size - RoundDown(size - std::ssize(contents.bytes), kAlignment));
  }

  absl::Status CorrectOffsets() {
    for (const auto& [from, to] : layout_.references)
      edited_.Store<uint32_t>(from, edited_.Moved(to) - edited_.Moved(from));
    for (const auto& [from, to] : layout_.vtable_links)
      edited_.Store<int32_t>(from, edited_.Moved(from) - edited_.Moved(to));
    for (const auto& [referrer, table] : edits_.replacements)
      edited_.Store<uint32_t>(referrer, tables_ + table - edited_.Moved(referrer));
    for (const FileLayout::Outside& outside : layout_.outside) {
      edited_.Store<uint64_t>(outside.offset_field, edited_.Moved(outside.range.begin));
      const auto found = std::partition_point(edits_.contents.begin(), edits_.contents.end(),
                                              [&](const auto& c) { return c.old < outside.range; });
      if (found != edits_.contents.end() && found->old == outside.range)
        edited_.Store<uint64_t>(outside.size_field, std::ssize(found->bytes));
    }
    for (const int64_t field : zip_.fields) {
      const int64_t moved = edited_.Moved(Load<uint32_t>(file_, field));
      if (moved >= UINT32_MAX) return OverLimit("the appended zip archive would lie past 4 GiB");
      edited_.Store<uint32_t>(field, moved);
    }
    return absl::OkStatus();
  }

  std::span<const std::byte> file_;
  FileLayout layout_;
  FileEdits edits_;
  RangeSet known_;
  EditedFile edited_;
  ZipOffsets zip_;
  // Where the first thing that is known to lie past the FlatBuffer starts.
  int64_t tail_ = INT64_MAX;
  // Where the new tables are in the edited file.
  int64_t tables_ = 0;
};

}  // namespace

absl::StatusOr<std::string> Splice(std::span<const std::byte> file, FileLayout layout, FileEdits edits) {
  return Splicer(file, std::move(layout), std::move(edits)).Run();
}

}  // namespace rung::litert
