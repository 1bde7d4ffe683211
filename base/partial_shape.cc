#include <rung/base/partial_shape.h>

#include <absl/strings/str_join.h>

#include <algorithm>

namespace rung {

PartialShape::PartialShape(std::vector<int64_t> dims) : has_rank_(true), dims_(std::move(dims)) {
  for (int64_t& dim : dims_) dim = std::max(dim, kUnknown);
}

PartialShape::PartialShape(const Shape& shape)
    : has_rank_(true), dims_(shape.dims().begin(), shape.dims().end()) {}

std::optional<PartialShape> PartialShape::Merge(const PartialShape& other) const {
  if (!has_rank()) return other;
  if (!other.has_rank()) return *this;
  if (rank() != other.rank()) return std::nullopt;
  std::vector<int64_t> merged = dims();
  for (int axis = 0; axis < rank(); ++axis) {
    const int64_t theirs = other.dims()[axis];
    if (merged[axis] == kUnknown) merged[axis] = theirs;
    if (theirs != kUnknown && theirs != merged[axis]) return std::nullopt;
  }
  return PartialShape(std::move(merged));
}

std::string PartialShape::ToString() const {
  if (!has_rank()) return "?";
  const auto dimension = [](std::string* out, int64_t dim) {
    *out += dim == kUnknown ? "?" : absl::StrCat(dim);
  };
  return absl::StrCat("[", absl::StrJoin(dims(), ",", dimension), "]");
}

}  // namespace rung
