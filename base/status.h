#pragma once

#include <absl/status/status.h>
#include <absl/status/statusor.h>
#include <absl/strings/str_cat.h>

#include <utility>

// Returns from the enclosing function if `expression`, an absl::Status, is an error.
#define RUNG_RETURN_IF_ERROR(expression)                                                \
  do {                                                                                  \
    if (absl::Status rung_status = (expression); !rung_status.ok()) return rung_status; \
  } while (false)

// Assigns the value of `expression`, an absl::StatusOr, to `target`, or returns its error.
#define RUNG_ASSIGN_OR_RETURN(target, expression) \
  RUNG_ASSIGN_THROUGH(RUNG_PASTE(rung_result_, __LINE__), target, expression)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define RUNG_ASSIGN_THROUGH(result, target, expression) \
  auto result = (expression);                           \
  if (!result.ok()) return result.status();             \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)
#define RUNG_PASTE(a, b) RUNG_PASTE_EXPANDED(a, b)
#define RUNG_PASTE_EXPANDED(a, b) a##b

namespace rung {

// An InvalidArgument error whose message is the pieces, joined.
template <typename... Pieces>
absl::Status Invalid(const Pieces&... pieces) {
  return absl::InvalidArgumentError(absl::StrCat(pieces...));
}

// A ResourceExhausted error: the request is sound, but over a limit.
template <typename... Pieces>
absl::Status OverLimit(const Pieces&... pieces) {
  return absl::ResourceExhaustedError(absl::StrCat(pieces...));
}

// `status` with "context: " before its message. Success stays success.
inline absl::Status WithContext(absl::string_view context, const absl::Status& status) {
  return status.ok() ? status : absl::Status(status.code(), absl::StrCat(context, ": ", status.message()));
}

}  // namespace rung
