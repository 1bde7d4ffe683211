#include <rung/gpu/dispatch_order.h>

#include <algorithm>

namespace rung {
namespace {

// More than these would not run side by side anyway, and the bound keeps the search linear.
constexpr size_t kMostUnordered = 64;

bool Conflict(const Dispatch& a, const Dispatch& b) {
  for (size_t i = 0; i < a.bindings.size(); ++i) {
    for (size_t j = 0; j < b.bindings.size(); ++j) {
      if ((a.is_written[i] || b.is_written[j]) && a.bindings[i].Overlaps(b.bindings[j])) return true;
    }
  }
  return false;
}

}  // namespace

double SubmissionBudget(const DeviceInfo& device) {
  if (device.is_software()) return 0x1p60;
  // About 50 ms on a slow phone, and a second on a slow desktop, whose watchdog waits for two.
  const bool is_desktop =
      device.family == Family::kNvidia || device.family == Family::kAmd || device.family == Family::kIntel;
  return is_desktop ? 0x1p34 : 0x1p28;
}

void OrderDispatches(const DeviceInfo& device, std::vector<Dispatch>& dispatches) {
  double work = 0;
  auto unordered = dispatches.begin();
  for (auto next = dispatches.begin(); next != dispatches.end(); ++next) {
    next->starts_submission = next == dispatches.begin() || work + next->work > SubmissionBudget(device);
    work = (next->starts_submission ? 0 : work) + next->work;
    next->waits =
        !next->starts_submission &&
        (static_cast<size_t>(next - unordered) == kMostUnordered ||
         std::any_of(unordered, next, [&](const Dispatch& earlier) { return Conflict(earlier, *next); }));
    if (next->waits || next->starts_submission) unordered = next;
  }
}

}  // namespace rung
