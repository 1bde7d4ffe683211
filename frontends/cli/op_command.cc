#include <rung/cli/npy.h>
#include <rung/cli/request.h>

namespace rung::cli {

absl::Status OpCommand(const Arguments& arguments) {
  RUNG_ASSIGN_OR_RETURN(Request request, Request::Parse(arguments));
  RUNG_ASSIGN_OR_RETURN(const std::unique_ptr<Runtime> runtime, OpenChosenRuntime(arguments));
  RUNG_RETURN_IF_ERROR(request.FillData(runtime.get()));
  const Sample& sample = request.sample();
  RUNG_ASSIGN_OR_RETURN(const HostTensor output, runtime ? runtime->Run(request.operation(), request.inputs())
                                                         : sample.operation.reference(sample.inputs));
  return WriteNpyFile(arguments.output, output);
}

}  // namespace rung::cli
