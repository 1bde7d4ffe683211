#include <rung/quant/num_elements.h>

#include <absl/strings/str_join.h>

#include <algorithm>

namespace rung {

absl::StatusOr<int64_t> NumElements(std::span<const int64_t> dims) {
  if (dims.empty()) return 1;
  const int64_t least = *std::min_element(dims.begin(), dims.end());
  if (least < 0) return Invalid("shape [", absl::StrJoin(dims, ","), "] has a negative dimension");
  if (least == 0) return 0;
  int64_t count = 1;
  for (const int64_t dim : dims) {
    if (count > INT64_MAX / dim) {
      return Invalid("the element count of shape [", absl::StrJoin(dims, ","), "] overflows 64 bits");
    }
    count *= dim;
  }
  return count;
}

}  // namespace rung
