#pragma once

#include <rung/base/status.h>

#include <optional>
#include <string>
#include <vector>

// The commands of the rung program. Each prints its result on standard output.

namespace rung::cli {

// The command line, parsed. Each command reads the part that it has.
struct Arguments {
  std::string operation;
  std::string model;
  // Inputs and ATTR=VALUE, in any order.
  std::vector<std::string> words;
  std::string output;
  std::string trace;
  // Empty for the default.
  std::string backend;
  int device = 0;
  bool dynamic = false;
  bool json = false;
  bool tune = false;
  double tune_seconds = 30;
  bool exhaustive = false;
  bool per_tensor = false;
  bool allow_inexact = false;
  std::string target;
  std::optional<int> kernel;
};

// The code of errors that are wrong usage, not a refusal or a failure.
inline constexpr absl::StatusCode kWrongUsage = absl::StatusCode::kCancelled;

absl::Status ListDevicesCommand(const Arguments& arguments);
absl::Status OpCommand(const Arguments& arguments);
absl::Status EmitCommand(const Arguments& arguments);
absl::Status BenchCommand(const Arguments& arguments);
absl::Status CheckCommand(const Arguments& arguments);
absl::Status RunModelCommand(const Arguments& arguments);
absl::Status BenchModelCommand(const Arguments& arguments);
absl::Status CheckModelCommand(const Arguments& arguments);
absl::Status QuantizeCommand(const Arguments& arguments);

}  // namespace rung::cli
