#pragma once

#include <rung/rung.h>

#include "layer_text.h"

// The median time of rung_executable_run, between arrays of the host's, in microseconds.

namespace rung::sweep {

using CDevice = std::shared_ptr<rung_device>;

absl::StatusOr<CDevice> OpenCDevice(const rung_device_options& options);

absl::StatusOr<double> TimeOperationInC(const CDevice& device, const LayerCall& call, double seconds);
absl::StatusOr<double> TimeNetworkInC(const CDevice& device, const std::vector<LayerCall>& layers,
                                      double seconds);
absl::StatusOr<double> TimeModelInC(const CDevice& device, std::span<const std::byte> file,
                                    const std::vector<HostTensor>& inputs, double seconds);

}  // namespace rung::sweep
