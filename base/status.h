#pragma once

#include <absl/status/status.h>
#include <absl/status/statusor.h>
#include <absl/strings/str_cat.h>

#include <initializer_list>
#include <type_traits>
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

namespace status_internal {

absl::Status Join(absl::StatusCode code, std::initializer_list<absl::string_view> pieces);

// Out of line, and with literals of any length as one type, so that errors of the same form share their code.
template <typename... Pieces>
[[gnu::noinline]] absl::Status Error(absl::StatusCode code, Pieces... pieces) {
  return Join(code, {absl::AlphaNum(pieces).Piece()...});
}

template <typename T>
using Passed = std::conditional_t<std::is_class_v<T>, const T&, std::decay_t<const T>>;

}  // namespace status_internal

// An InvalidArgument error whose message is the pieces, joined.
template <typename... Pieces>
absl::Status Invalid(const Pieces&... pieces) {
  return status_internal::Error<status_internal::Passed<Pieces>...>(absl::StatusCode::kInvalidArgument,
                                                                    pieces...);
}

// A ResourceExhausted error: the request is sound, but over a limit.
template <typename... Pieces>
absl::Status OverLimit(const Pieces&... pieces) {
  return status_internal::Error<status_internal::Passed<Pieces>...>(absl::StatusCode::kResourceExhausted,
                                                                    pieces...);
}

// `status` with "context: " before its message. Success stays success.
absl::Status WithContext(absl::string_view context, const absl::Status& status);

}  // namespace rung
