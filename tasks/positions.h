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

  // The run is one of several that follow `start`, and no row ends among them. So whatever depends on the row
  // is found from `start`, once for all.
  struct Stretch {
    U32 start;
    // While the stretch is being measured: its length so far, which the end of each row shortens.
    std::optional<Variable<uint32_t>> length;
    // While a CPU only looks ahead at it: how many of its elements to prefetch.
    int prefetched = 0;
  };

  // Each lane's position is among the `count` from `first`.
  struct Near {
    U32 first;
    int64_t count;
  };

  int lanes() const { return std::max(run, first.lanes()); }
  U32 Each() const { return run == 1 ? first : first + first.kernel().Ramp(run); }
  // A position in the same row as `first`.
  U32 Anchor() const { return stretch ? stretch->start : first; }
  // `offset` is a multiple of `multiple` that is the same along a row, or has a lane for each position.
  Positions Plus(U32 offset, int64_t multiple = 1) const;

  U32 first;
  int run = 1;
  // A power of two that divides `first`.
  int alignment = 1;
  std::optional<Row> row;
  std::optional<Stretch> stretch;
  std::optional<Near> near;
};

// The most rows of `width` that `run` adjacent elements touch.
inline int64_t RowsUnder(int run, int64_t width) { return CeilDiv(run - 1, width) + 1; }

// The words that a run of whole words' worth of elements would fill, wherever it starts.
U32 LoadWords(const Memory& tensor, DataType type, const Positions& at);
// Elements of any type at any positions, as Site::Bits gives them.
U32 LoadBits(const Memory& tensor, DataType type, const Positions& at);

// LoadBits for a position in each of kMaxLanes lanes or more, from a tensor of so many words. It picks them
// out of vectors where they lie close together. `name` is for its uniforms.
U32 LoadScattered(const Memory& tensor, DataType type, int64_t words, const std::string& name,
                  const Positions& at);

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
  // Of a merged map: whether its rows are too short for vectors, so that the last two axes count as a row.
  bool HasNarrowRows() const;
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
