#pragma once

#include <gmock/gmock.h>
#include <rung/base/status.h>

#include <string>

namespace rung {

inline absl::Status StatusOf(const absl::Status& status) { return status; }

template <typename T>
absl::Status StatusOf(const absl::StatusOr<T>& result) {
  return result.status();
}

// Matches an InvalidArgument error whose message holds `text`.
MATCHER_P(IsRefusedFor, text, "") {
  const absl::Status status = StatusOf(arg);
  *result_listener << status;
  return absl::IsInvalidArgument(status) && status.message().find(text) != std::string::npos;
}

}  // namespace rung
