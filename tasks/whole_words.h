#pragma once

#include <rung/gpu/gpu_operation.h>

// A layer that moves narrow elements in whole words is fastest, where it stands alone, as a layer of int32.

namespace rung {

// The tensor's memory as rows of words.
inline TensorDef WordsOf(const TensorDef& def, int64_t rows = 1) {
  return {DataType::kInt32, *Shape::Create({rows, def.device_bytes() / 4 / rows})};
}

// `twin` does the same to the same bytes.
inline absl::StatusOr<GPUOperation> WithKernelsOf(const absl::StatusOr<GPUOperation>& twin,
                                                  GPUOperation operation) {
  RUNG_RETURN_IF_ERROR(twin.status());
  operation.launches = twin->launches;
  operation.plan = twin->plan;
  return operation;
}

}  // namespace rung
