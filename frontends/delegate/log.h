#pragma once

#include <absl/strings/str_cat.h>

#include <cstdio>

namespace rung::delegate {

// Writes the pieces to standard error, as one line.
template <typename... Pieces>
void Log(const Pieces&... pieces) {
  std::fputs(absl::StrCat("rung: ", pieces..., "\n").c_str(), stderr);
}

}  // namespace rung::delegate
