#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace rung {

// A step is one layer, or several that were fused.
struct StepTime {
  // Its layers' names and kinds, each joined by " + ".
  std::string name;
  std::string kinds;
  std::string output;
  double microseconds = 0;
  // The least that it must read and write, and for a product its multiplications and additions.
  int64_t bytes = 0;
  int64_t operations = 0;
};

// A line for each step, and their total.
std::string FormatTable(const std::vector<StepTime>& steps);
// JSON for chrome://tracing or Perfetto, with the steps end to end.
std::string FormatChromeTrace(const std::vector<StepTime>& steps);

}  // namespace rung
