#pragma once

#include <rung/base/shape.h>

#include <optional>
#include <string>
#include <vector>

namespace rung {

// What is known of a shape before the data exists: the rank, or any dimension, may be unknown.
class PartialShape {
 public:
  static constexpr int64_t kUnknown = -1;

  // Of unknown rank.
  PartialShape() = default;
  // Any negative dimension is unknown. No dimensions make a scalar.
  explicit PartialShape(std::vector<int64_t> dims);
  PartialShape(const Shape& shape);  // NOLINT(google-explicit-constructor): a shape is a partial shape.

  bool has_rank() const { return has_rank_; }
  // With an unknown rank, these are 0 and empty.
  int rank() const { return static_cast<int>(dims_.size()); }
  const std::vector<int64_t>& dims() const { return dims_; }

  // All that the two say together, or nothing if they contradict each other.
  std::optional<PartialShape> Merge(const PartialShape& other) const;

  // Such as "[2,?]", or "?" for an unknown rank.
  std::string ToString() const;

  bool operator==(const PartialShape&) const = default;

 private:
  bool has_rank_ = false;
  std::vector<int64_t> dims_;
};

}  // namespace rung
