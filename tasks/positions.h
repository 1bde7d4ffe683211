#pragma once

#include <rung/base/data_type.h>
#include <rung/base/shape.h>
#include <rung/codegen/kernel.h>

#include <optional>
#include <string>
#include <vector>

namespace rung {

// The row-major positions of a vector's elements: `run` adjacent ones from `first`, or else one for each lane
// of `first`. Adjacent ones are loaded at once.
struct Positions {
  // A row that the caller knows the run to lie in, which saves a division.
  struct Row {
    int64_t width;
    U32 index;
    U32 column;
  };

  int lanes() const { return std::max(run, first.lanes()); }
  U32 Each() const { return run == 1 ? first : first + first.kernel().Ramp(run); }
  // `offset` is a multiple of `multiple`, or has a lane for each position.
  Positions Plus(U32 offset, int64_t multiple = 1) const;

  U32 first;
  int run = 1;
  // A power of two that divides `first`.
  int alignment = 1;
  std::optional<Row> row;
};

// The words that a run of whole words' worth of elements would fill, wherever it starts.
U32 LoadWords(const Memory& tensor, DataType type, const Positions& at);
// Elements of any type at any positions, as Site::Bits gives them.
U32 LoadBits(const Memory& tensor, DataType type, const Positions& at);

// Maps the element at coordinates c of a tensor of `dims` to the position offset + the sum of c[i] *
// steps[i].
struct Strides {
  // Of the dense tensor of that shape.
  static Strides Dense(const Shape& shape);
  // From `output` to `input`, which broadcasts to it as in NumPy.
  static Strides Broadcast(const Shape& input, const Shape& output);

  // The same map with the fewest axes.
  Strides Merged() const;
  // Whether it takes each position to itself.
  bool IsIdentity() const;
  // For Formula::row_width.
  int64_t RowWidth() const;
  // In a kernel: the offset plus what the first `axes` axes add, for the index that counts through them.
  U32 Locate(Kernel& k, const std::string& name, U32 index, int axes) const;
  // On the host.
  int64_t Locate(int64_t position) const;

  std::vector<int64_t> dims;
  std::vector<int64_t> steps;
  int64_t offset = 0;
};

}  // namespace rung
