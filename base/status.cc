#include <rung/base/status.h>

namespace rung {

absl::Status status_internal::Join(absl::StatusCode code, std::initializer_list<absl::string_view> pieces) {
  std::string message;
  for (const absl::string_view piece : pieces) message.append(piece.data(), piece.size());
  return absl::Status(code, message);
}

absl::Status WithContext(absl::string_view context, const absl::Status& status) {
  return status.ok() ? status : status_internal::Join(status.code(), {context, ": ", status.message()});
}

}  // namespace rung
