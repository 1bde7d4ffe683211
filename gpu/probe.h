#pragma once

#include <rung/gpu/device.h>
#include <rung/gpu/program_cache.h>

namespace rung {

// Runs the primitives on awkward values and compares them with the host. Returns those of the device's
// features whose lowerings are right, or an error if even the plain ones are not: a device that does not
// round to nearest cannot be exact. The verdict is cached.
absl::StatusOr<Features> ProbeFeatures(Device& device, ProgramCache& programs);

}  // namespace rung
