#pragma once

#include <rung/codegen/kernel.h>

#include <functional>
#include <vector>

namespace rung {

// A product of bytes that a whole work group computes, bringing each operand into shared memory once. Every
// invocation gets a block of the results. The blocks stand `across` side by side in the order of the local
// index, and then above one another.
struct GroupProduct {
  // Words that each line gives at a step.
  static constexpr int kWords = 8;
  // Word `word` of four adjacent lines, from the group's line `line`. The bytes are as for Dot.
  using Source = std::function<U32(U32 line, U32 word)>;

  // Of a block: 4, 8 or 16.
  int rows;
  int columns;
  int across;
  // The same for the whole group.
  U32 steps;
  Source left;
  Source right;
};

// The rows of this invocation's block. Every invocation of the group must reach it. With `allows_matrices` it
// uses Features::tiles_khr, if the group divides into the device's subgroups and matrices and its results fit
// shared memory.
std::vector<I32> MultiplyInGroup(Kernel& k, const GroupProduct& product, bool allows_matrices = true);

}  // namespace rung
