#include <rung/cli/chosen_device.h>
#include <rung/cli/model_request.h>
#include <rung/cli/output.h>
#include <rung/cli/scratch_folder.h>

#include <unistd.h>

#include <iostream>

namespace rung::cli {
namespace {

namespace fs = std::filesystem;

std::string FileName(size_t output) { return absl::StrCat(output, ".npy"); }

absl::StatusOr<std::vector<HostTensor>> Compute(const ModelRequest& request, const Arguments& arguments) {
  RUNG_ASSIGN_OR_RETURN(const std::unique_ptr<Runtime> runtime, OpenChosenRuntime(arguments));
  if (!runtime) return litert::RunReference(request.model, request.inputs);
  RUNG_ASSIGN_OR_RETURN(ModelRun run, ModelRun::Create(*runtime, request));
  RUNG_RETURN_IF_ERROR(run.Run());
  return run.outputs();
}

// No file gets its name until all are written.
absl::Status WriteOutputs(const fs::path& folder, const ModelRequest& request,
                          const std::vector<HostTensor>& outputs) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) return absl::ErrnoToStatus(error.value(), "cannot make the folder " + folder.string());
  RUNG_ASSIGN_OR_RETURN(const ScratchFolder scratch, MakeScratchFolder(folder));
  for (size_t i = 0; i < outputs.size(); ++i) {
    const fs::path path = folder / FileName(i);
    if (fs::is_directory(path, error)) return absl::ErrnoToStatus(EISDIR, "cannot write " + path.string());
    RUNG_RETURN_IF_ERROR(WriteNpyFile(*scratch / FileName(i), outputs[i], request.outputs[i].int64));
    std::cout << path.string() << ": " << request.outputs[i].description << "\n";
  }
  RUNG_RETURN_IF_ERROR(FlushOutput());
  for (size_t i = 0; i < outputs.size(); ++i) {
    fs::rename(*scratch / FileName(i), folder / FileName(i), error);
    if (error) return absl::ErrnoToStatus(error.value(), "cannot write " + (folder / FileName(i)).string());
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status RunModelCommand(const Arguments& arguments) {
  RUNG_ASSIGN_OR_RETURN(const ModelRequest request, ParseModelRequest(arguments, Inputs::kRequired));
  RUNG_ASSIGN_OR_RETURN(const std::vector<HostTensor> outputs, Compute(request, arguments));
  std::error_code ignored;
  std::vector<fs::path> new_folders;
  for (fs::path path = arguments.output;
       path.has_relative_path() && !fs::exists(fs::symlink_status(path, ignored)); path = path.parent_path())
    new_folders.push_back(path);
  absl::Status status = WriteOutputs(arguments.output, request, outputs);
  if (!status.ok()) {
    for (const fs::path& folder : new_folders) rmdir(folder.c_str());
  }
  return status;
}

}  // namespace rung::cli
