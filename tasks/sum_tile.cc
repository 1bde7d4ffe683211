#include <rung/tasks/sum_tile.h>

#include <rung/base/shape.h>
#include <rung/codegen/dot.h>
#include <rung/codegen/integer_primitives.h>
#include <rung/codegen/packing.h>
#include <rung/tasks/element_access.h>

namespace rung {

SumTile::SumTile(Kernel& k, const Launch& launch, int64_t rows, int64_t lines, bool sums_floats)
    : k_(k),
      launch_(launch),
      tile_(launch.tile),
      rows_(rows),
      lines_(lines),
      sums_floats_(sums_floats),

      lanes_(std::min(tile_.columns, launch.lanes)),
      vectors_(tile_.columns / lanes_),
      member_stride_(tile_.across * (tile_.is_matrix ? 8 : 1)) {
  // From the lowest bits up, the local index counts across, K and down; for matrix tiles, in teams of 4 by 8.
  const U32 local = k.group_size() == 1 ? k.Constant(U32(0)) : k.LocalIndex();
  member_ = local / member_stride_ & (tile_.depth_split - 1);
  const U32 above = local / (member_stride_ * tile_.depth_split);
  y_ = tile_.is_matrix ? above * 8 + (local / 4 & 7) : above;
  x_ = (tile_.is_matrix ? local / MatrixTiles::kTeam * 4 + (local & 3) : local) & (tile_.across - 1);
}

int64_t SumTile::Build(const Stages& stages) {
  const int group_rows = launch_.group_size / (tile_.across * tile_.depth_split) * tile_.rows;
  const int group_lines = tile_.across * tile_.columns;
  const int64_t row_groups = CeilDiv(rows_, group_rows);
  const int64_t line_groups = CeilDiv(lines_, group_lines);
  // Groups that run together share the larger operand, which then comes from memory once.
  const bool goes_across = rows_ > lines_;
  const Divisor first_way(k_, "groups_one_way", goes_across ? line_groups : row_groups);
  const auto build_group = [&](U32 group) {
    const Bool across = k_.Size("goes_across", goes_across ? 1 : 0) != 0;
    const U32 slow = first_way.Quotient(group);
    const U32 fast = group - slow * first_way.value();
    group_row_ = Select(across, slow, fast) * group_rows;
    group_line_ = Select(across, fast, slow) * group_lines;
    BuildTile(stages);
  };
  const int64_t groups = row_groups * line_groups;
  if (launch_.group_size > 1) {
    build_group(k_.GroupIndex());
    return groups * launch_.group_size;
  }
  // A lone invocation is a CPU's loop.
  return ForStretch(k_, launch_, groups, 16 * launch_.repeats, build_group);
}

void SumTile::BuildTile(const Stages& stages) {
  for (int i = 0; i < tile_.rows * vectors_; ++i) sums_.push_back(k_.Declare(U32(0).Broadcast(lanes_)));
  if (stages.together) stages.together();
  const Bool is_real = row() < k_.Size("rows", rows_) && line() < k_.Size("lines", lines_);
  k_.If(is_real, [&] {
    if (stages.alone) stages.alone();
    if (tile_.depth_split == 1) FinishRows(stages);
  });
  if (tile_.depth_split > 1) MergeAndFinish(stages, is_real);
}

void SumTile::FinishRows(const Stages& stages) {
  const U32 end = stages.end_of_rows ? stages.end_of_rows() : k_.Size("rows", rows_);
  for (int v = 0; v < vectors_; ++v) {
    const U32 first_line = line() + v * lanes_;
    // Each row is nested in the one before, so that a compiler can load the column's parameters once.
    const std::function<void(int)> finish_from = [&](int r) {
      stages.finish(row() + r, first_line, sum(r, v).Get());
      if (r + 1 < tile_.rows) k_.If(row() + (r + 1) < end, [&] { finish_from(r + 1); });
    };
    // A CPU's driver compiles slowly, and moving registers costs it nothing. So there one copy of the
    // epilogue serves all rows, which move up to meet it.
    const auto finish_in_a_loop = [&] {
      k_.ForAtLeastOnce(row(), Min(row() + tile_.rows, end), [&](U32 at) {
        stages.finish(at, first_line, sum(0, v).Get());
        for (int r = 1; r < tile_.rows; ++r) sum(r - 1, v).Set(sum(r, v).Get());
      });
    };
    k_.If(stages.is_wanted(first_line),
          [&] { launch_.cooperative || tile_.rows == 1 ? finish_from(0) : finish_in_a_loop(); });
  }
}

// As many rows at a time as shared memory holds; each is added up and finished by another member.
void SumTile::MergeAndFinish(const Stages& stages, Bool is_real) {
  const int group_size = launch_.group_size;
  const int fitting = std::bit_floor<unsigned>(std::min(k_.target().limits.shared_bytes, 1 << 15) /
                                               (4 * group_size * lanes_));
  const int batch = std::max(std::min({tile_.rows, tile_.depth_split, fitting}), 1);
  const Memory partial = k_.Shared("partial", batch * group_size, lanes_);
  for (int v = 0; v < vectors_; ++v) {
    for (int first = 0; first < tile_.rows; first += batch) {
      if (v > 0 || first > 0) k_.Barrier();
      for (int r = 0; r < batch; ++r)
        partial.Store(k_.LocalIndex() + r * group_size, sum(first + r, v).Get());
      k_.Barrier();
      const U32 own_row = row() + first + member_;
      k_.If(is_real && member_ < batch && own_row < k_.Size("rows", rows_) &&
                stages.is_wanted(line() + v * lanes_),
            [&] {
              const U32 start = member_ * group_size + k_.LocalIndex() - member_ * member_stride_;
              const Variable<uint32_t> total = k_.Declare(U32(0).Broadcast(lanes_));
              k_.For(0, tile_.depth_split, 1, [&](U32 i) {
                const U32 term = partial.Load(start + i * member_stride_, lanes_);
                total.Set(sums_floats_ ? Bitcast<U32>(Bitcast<F32>(total.Get()) + Bitcast<F32>(term))
                                       : total.Get() + term);
              });
              stages.finish(own_row, line() + v * lanes_, total.Get());
            });
    }
  }
}

int64_t ForStretch(Kernel& k, const Launch& launch, int64_t count, int64_t most,
                   const std::function<void(U32)>& body) {
  const int64_t stretch = StretchOf(launch, count, most);
  const U32 first = k.GlobalIndex() * k.Size("stretch", stretch);
  k.For(first, Min(first + k.Size("stretch", stretch), k.Size("pieces", count)), 1, body);
  return CeilDiv(count, stretch);
}

void StoreResults(const Memory& output, DataType type, const Positions& at, U32 overlap, U32 bits) {
  const U32 words = Pack(bits, BitsOf(type));
  if (at.alignment == at.run) return output.Store(at.first / at.run, words);
  Kernel& k = words.kernel();
  const int per_word = ElementsPerWord(type);
  k.If(
      overlap == 0, [&] { output.StoreUnaligned(at.first / per_word, words); },
      [&] {
        for (int word = 1; word < words.lanes(); ++word)
          k.If(overlap <= word * per_word, [&] { output.Store(at.first / per_word + word, words[word]); });
      });
}

}  // namespace rung
