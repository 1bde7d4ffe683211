#pragma once

#include <rung/graph/executable.h>
#include <rung/litert/lowering.h>

#include <span>
#include <vector>

namespace rung::litert {

// A subgraph compiled for one device. The runtime must outlive it; the subgraph need not.
class Session {
 public:
  static absl::StatusOr<Session> Create(Runtime& runtime, const Subgraph& graph,
                                        const LoweringOptions& lowering, const CompileOptions& compile = {});
  static absl::StatusOr<Session> Create(Runtime& runtime, LoweredModel model,
                                        const CompileOptions& compile = {});

  // Between dense arrays, in the order of the subgraph's inputs and outputs, with no allocation. A gather
  // index out of range is an error, after which the outputs are arbitrary.
  absl::Status Run(std::span<const std::span<const std::byte>> inputs,
                   std::span<const std::span<std::byte>> outputs);

  // These may have more outputs than the subgraph: see LoweredModel.
  const Network& network() const { return model_.network; }
  Executable& executable() { return executable_; }

 private:
  Session(LoweredModel model, Executable executable);

  LoweredModel model_;
  Executable executable_;
  // One for each index check.
  std::vector<std::vector<std::byte>> indices_;
  // The caller's outputs, and then those.
  std::vector<std::span<std::byte>> destinations_;
};

// The subgraph's outputs by each layer's scalar reference, with no device. Tensors are as DefOf says.
absl::StatusOr<std::vector<HostTensor>> RunReference(const LoweredModel& model,
                                                     const std::vector<HostTensor>& inputs);

}  // namespace rung::litert
