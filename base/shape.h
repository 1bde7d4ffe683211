#pragma once

#include <rung/base/status.h>

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace rung {

// A shape seen from one axis: element (o, c, i) is at (o * channels + c) * inner + i.
struct AxisSplit {
  int64_t outer = 1;
  int64_t channels = 1;
  int64_t inner = 1;
};

// The dimensions of a row-major tensor. A Shape is always valid: no product of its dimensions overflows.
class Shape {
 public:
  static constexpr int kMaxRank = 8;
  // Leaves room to count a tensor's bits in an int64_t.
  static constexpr int64_t kMaxElements = int64_t{1} << 56;

  // A scalar.
  Shape() = default;

  // Refuses a negative dimension, a rank above kMaxRank, and nonzero dimensions that multiply to more
  // than kMaxElements.
  static absl::StatusOr<Shape> Create(const std::vector<int64_t>& dims);

  int rank() const { return rank_; }
  std::span<const int64_t> dims() const { return std::span(dims_).first(rank_); }
  int64_t operator[](int axis) const { return dims_[axis]; }
  int64_t elements() const;

  // `axis` is below the rank. -1 makes the whole tensor one channel.
  AxisSplit SplitAt(int axis) const;

  // Such as "[2,3]".
  std::string ToString() const;

  bool operator==(const Shape&) const = default;

 private:
  int rank_ = 0;
  std::array<int64_t, kMaxRank> dims_ = {};
};

// For counts and sizes that are not negative.
constexpr int64_t CeilDiv(int64_t count, int64_t step) { return (count + step - 1) / step; }
constexpr int64_t RoundUp(int64_t count, int64_t step) { return CeilDiv(count, step) * step; }
constexpr int64_t RoundDown(int64_t count, int64_t step) { return count / step * step; }

}  // namespace rung
