#pragma once

#include <rung/backends/devices.h>

#include <optional>
#include <span>

namespace rung::delegate {

// The delegate's options, which docs/litert.md describes.
struct Settings {
  DeviceOptions device;
  RuntimeOptions runtime;
  bool tune = false;
  // 0 for no limit.
  int max_partitions = 0;
  int min_nodes = 1;
  bool verbose = false;
  // By default, what suits the model.
  std::optional<bool> allow_inexact;
};

// There is a value for each key. Refuses an unknown key and a malformed value.
absl::StatusOr<Settings> ParseSettings(std::span<const char* const> keys,
                                       std::span<const char* const> values);

}  // namespace rung::delegate
