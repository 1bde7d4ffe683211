#pragma once

#include <rung/base/status.h>

#include <cstdint>
#include <span>

namespace rung {

// The product of `dims`, of any rank: 1 for none, 0 if any is 0. Refuses a negative dimension and a
// product that overflows.
absl::StatusOr<int64_t> NumElements(std::span<const int64_t> dims);

}  // namespace rung
