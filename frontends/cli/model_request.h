#pragma once

#include <rung/cli/commands.h>
#include <rung/cli/npy.h>
#include <rung/litert/session.h>

// From the command line to a lowered model and its inputs.

namespace rung::cli {

struct ModelRequest {
  struct Output {
    TensorDef def;
    Int64 int64 = Int64::kNone;
    // The type, shape and name that the file gives it.
    std::string description;
  };

  litert::LoweredModel model;
  std::vector<HostTensor> inputs;
  std::vector<Output> outputs;
};

// kOptional: with none on the command line, all are random.
enum class Inputs { kRequired, kOptional };

// Needs no device.
absl::StatusOr<ModelRequest> ParseModelRequest(const Arguments& arguments, Inputs inputs);

// A request's model on a device, with room for its outputs. The runtime and the request outlive it.
class ModelRun {
 public:
  static absl::StatusOr<ModelRun> Create(Runtime& runtime, const ModelRequest& request,
                                         const CompileOptions& options = {});

  // Uploads, replays and downloads.
  absl::Status Run() { return session_.Run(input_bytes_, output_bytes_); }

  const std::vector<HostTensor>& outputs() const { return outputs_; }
  Executable& executable() { return session_.executable(); }

 private:
  explicit ModelRun(litert::Session session) : session_(std::move(session)) {}

  litert::Session session_;
  std::vector<HostTensor> outputs_;
  std::vector<std::span<const std::byte>> input_bytes_;
  std::vector<std::span<std::byte>> output_bytes_;
};

}  // namespace rung::cli
