#include <rung/base/shape.h>

#include <absl/strings/str_join.h>

#include <algorithm>
#include <functional>
#include <numeric>

namespace rung {
namespace {

int64_t Product(std::span<const int64_t> dims) {
  return std::accumulate(dims.begin(), dims.end(), int64_t{1}, std::multiplies<>());
}

}  // namespace

absl::StatusOr<Shape> Shape::Create(const std::vector<int64_t>& dims) {
  if (dims.size() > kMaxRank) return Invalid("rank ", dims.size(), " is above the limit of ", kMaxRank);
  int64_t room = kMaxElements;
  for (const int64_t dim : dims) {
    if (dim < 0) return Invalid("shape [", absl::StrJoin(dims, ","), "] has a negative dimension");
    if (dim > room)
      return Invalid("shape [", absl::StrJoin(dims, ","), "] is above the limit of 2^56 elements");
    if (dim > 0) room /= dim;
  }
  Shape shape;
  shape.rank_ = static_cast<int>(dims.size());
  std::copy(dims.begin(), dims.end(), shape.dims_.begin());
  return shape;
}

int64_t Shape::elements() const { return Product(dims()); }

AxisSplit Shape::SplitAt(int axis) const {
  if (axis < 0) return {.inner = elements()};
  return {Product(dims().first(axis)), dims_[axis], Product(dims().subspan(axis + 1))};
}

std::string Shape::ToString() const { return absl::StrCat("[", absl::StrJoin(dims(), ","), "]"); }

}  // namespace rung
