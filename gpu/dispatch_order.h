#pragma once

#include <rung/gpu/device.h>

#include <vector>

namespace rung {

// A rough measure of time, in bytes moved. Even a slow GPU does ten operations while it moves one.
inline int64_t WorkOf(int64_t bytes, int64_t operations) { return bytes + operations / 10; }

// How much work one submission may hold without freezing the screen or waking a watchdog.
double SubmissionBudget(const DeviceInfo& device);

// Decides which dispatches wait for those before them, and which start a submission.
void OrderDispatches(const DeviceInfo& device, std::vector<Dispatch>& dispatches);

}  // namespace rung
