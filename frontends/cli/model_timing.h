#pragma once

#include <rung/cli/model_request.h>

namespace rung::cli {

// How near a step comes to what the device could do.
struct CeilingShare {
  // Of the higher of its two bounds: a copy of its bytes, or its arithmetic at the rate of bare dot products.
  double share = 0;
  bool is_arithmetic = false;
};

struct ModelTiming {
  DeviceInfo device;
  ExecutableFacts facts;
  // By the device's clock, with the data resident.
  double median_us = 0;
  // By the host's clock: a whole run, and its transfers alone.
  double with_transfers_us = 0;
  double upload_us = 0;
  double download_us = 0;
  // From opening the device to the end of the first run, with an empty cache and with a full one.
  double cold_start_ms = 0;
  double warm_start_ms = 0;
  int programs = 0;
  std::vector<StepTime> steps;
  std::vector<CeilingShare> shares;
};

// On a device, not the reference back end.
absl::StatusOr<ModelTiming> TimeModel(const ModelRequest& request, const Arguments& arguments);

}  // namespace rung::cli
