#pragma once

#include <rung/base/status.h>
#include <rung/gpu/device_info.h>

#include <string>

// What several commands print alike.

namespace rung::cli {

// The name and back end, and whether it is a CPU driver.
std::string DescribeDevice(const DeviceInfo& info);

// For TuneOptions::progress. The caller ends the line.
void ShowTuning(int tried, int total);

// Fails if anything printed so far could not be written.
absl::Status FlushOutput();

}  // namespace rung::cli
