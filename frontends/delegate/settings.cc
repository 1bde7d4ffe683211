#include <rung/delegate/settings.h>

#include <absl/strings/numbers.h>

namespace rung::delegate {
namespace {

absl::Status Parse(absl::string_view text, bool& flag) {
  return absl::SimpleAtob(text, &flag) ? absl::OkStatus() : Invalid("'", text, "' is neither true nor false");
}

absl::Status Parse(absl::string_view text, int& count) {
  if (absl::SimpleAtoi(text, &count) && count >= 0) return absl::OkStatus();
  return Invalid("'", text, "' is not a whole number of 0 or more");
}

absl::Status Parse(absl::string_view text, Backend& backend) {
  RUNG_ASSIGN_OR_RETURN(backend, ParseBackend(text));
  return absl::OkStatus();
}

absl::Status Set(absl::string_view key, absl::string_view value, Settings& settings) {
  if (key == "backend") return Parse(value, settings.device.backend.emplace());
  if (key == "device") return Parse(value, settings.device.index);
  if (key == "tune") return Parse(value, settings.tune);
  if (key == "max_partitions") return Parse(value, settings.max_partitions);
  if (key == "min_nodes") return Parse(value, settings.min_nodes);
  if (key == "verbose") return Parse(value, settings.verbose);
  if (key == "allow_inexact") return Parse(value, settings.allow_inexact.emplace());
  if (key == "cache_read_only") return Parse(value, settings.runtime.cache_is_read_only);
  if (key == "cache_dir") {
    settings.runtime.cache_folder = std::string(value);
    return absl::OkStatus();
  }
  return Invalid(
      "unknown; the options are backend, device, cache_dir, cache_read_only, tune, max_partitions, "
      "min_nodes, verbose and allow_inexact");
}

}  // namespace

absl::StatusOr<Settings> ParseSettings(std::span<const char* const> keys,
                                       std::span<const char* const> values) {
  Settings settings;
  for (size_t i = 0; i < keys.size(); ++i) {
    const absl::string_view key = absl::NullSafeStringView(keys[i]);
    const absl::Status status = Set(key, absl::NullSafeStringView(values[i]), settings);
    RUNG_RETURN_IF_ERROR(WithContext(absl::StrCat("option '", key, "'"), status));
  }
  return settings;
}

}  // namespace rung::delegate
