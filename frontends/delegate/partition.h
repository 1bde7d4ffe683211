#pragma once

#include <rung/delegate/abi.h>
#include <rung/delegate/bound_buffers.h>
#include <rung/litert/session.h>

#include <optional>
#include <span>
#include <vector>

namespace rung::delegate {

struct BuildOptions {
  litert::LoweringOptions lowering;
  CompileOptions compile;
};

// Operators that run as one node of an interpreter. The runtime's rule for threads covers it.
class Partition {
 public:
  // `operators` index those of `model`. The others are the interpreter's tensors that cross the border;
  // constants among the inputs are ignored.
  Partition(Runtime& runtime, const BuildOptions& options, const litert::Subgraph& model,
            std::span<const int> operators, std::span<const int> inputs, std::span<const int> outputs);

  // Compiles for the present shapes.
  absl::Status Compile();

  // Compiles again if a shape has changed. LiteRT cannot take the nodes back by then, so what no longer fits
  // the device is left to the scalar reference.
  absl::Status Resize(const abi::Context& context);

  // The interpreter's tensors that it reads or writes at run time.
  std::vector<int> Border() const;

  // `buffers` are those that the host has bound to the interpreter's tensors.
  absl::Status Run(const abi::Context& context, const BoundBuffers& buffers);

 private:
  absl::Status Bind(const BoundBuffers& buffers);
  absl::Status RunReference();

  Runtime& runtime_;
  BuildOptions options_;
  litert::Subgraph graph_;
  // The interpreter's index of each tensor of `graph_`.
  std::vector<int> tensors_;

  bool is_ready_ = false;
  // When it is ready, it has one of these, or neither if the outputs have no elements.
  std::optional<litert::Session> session_;
  std::optional<litert::LoweredModel> reference_;

  // The session's own tensors, and the version of the host's buffers that it was last bound to.
  Runtime::Tensors own_;
  int64_t bound_version_ = 0;

  // Kept between runs, so that a run allocates nothing.
  std::vector<std::span<const std::byte>> inputs_;
  std::vector<std::span<std::byte>> outputs_;
};

}  // namespace rung::delegate
