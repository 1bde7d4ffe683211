#pragma once

#include <rung/codegen/kernel.h>
#include <rung/gpu/launch.h>
#include <rung/tasks/positions.h>

#include <functional>
#include <vector>

namespace rung {

// What the kernels of products and convolutions share. Each invocation keeps a tile of sums in registers.
// With a depth split, neighbours take turns along K for the same tile, and then add their sums up.
class SumTile {
 public:
  // The results are `rows` by `lines`, and `lines` is whole tiles. Sums of either kind are kept as their
  // bits.
  SumTile(Kernel& k, const Launch& launch, int64_t rows, int64_t lines, bool sums_floats);

  struct Stages {
    // Both add to the sums. The whole group reaches the first, also where its tile lies past an edge.
    std::function<void()> together;
    std::function<void()> alone;
    // Whether the vector from a line is wanted. Optionally, where the wanted rows of the tile end.
    std::function<Bool(U32 line)> is_wanted;
    std::function<U32()> end_of_rows;
    // Gets a whole sum that is wanted.
    std::function<void(U32 row, U32 line, U32 sum)> finish;
  };
  // Writes the kernel, and returns how many invocations it needs.
  int64_t Build(const Stages& stages);

  // A row of the tile is `vectors` of `lanes`.
  int lanes() const { return lanes_; }
  int vectors() const { return vectors_; }

  // For the stages: the tile's first row and line, those of its group, and its turn along K.
  U32 row() const { return group_row_ + y_ * tile_.rows; }
  U32 line() const { return group_line_ + x_ * tile_.columns; }
  U32 group_row() const { return group_row_; }
  U32 group_line() const { return group_line_; }
  U32 member() const { return member_; }
  const Variable<uint32_t>& sum(int row, int vector) const { return sums_[row * vectors_ + vector]; }

 private:
  void BuildTile(const Stages& stages);
  void FinishRows(const Stages& stages);
  void MergeAndFinish(const Stages& stages, Bool is_real);

  Kernel& k_;
  const Launch& launch_;
  const Tile& tile_;
  int64_t rows_;
  int64_t lines_;
  bool sums_floats_;

  int lanes_;
  int vectors_;
  // How far apart the invocations are that share a sum.
  int member_stride_;
  U32 group_row_, group_line_, x_, y_, member_;
  std::vector<Variable<uint32_t>> sums_;
};

// Deals `count` pieces of work out to a CPU's invocations, as StretchOf says, and returns how many that
// takes.
int64_t ForStretch(Kernel& k, const Launch& launch, int64_t count, int64_t most,
                   const std::function<void(U32)>& body);

// Zeros that a CPU's compiler cannot see to be equal. They keep it from working on a word before it
// broadcasts it.
inline U32 UnevenZeros(Kernel& k, int lanes) { return k.Ramp(lanes) * k.Size("zero", 0); }

// Stores a vector of results, less its first `overlap` lanes: those belong to the vector before it. Both fill
// whole words.
void StoreResults(const Memory& output, DataType type, const Positions& at, U32 overlap, U32 bits);

}  // namespace rung
