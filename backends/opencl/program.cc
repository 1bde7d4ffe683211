#include <rung/backends/opencl/program.h>

#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include <set>

namespace rung::opencl {
namespace {

std::string EntryOf(const ProgramSource& source) {
  return absl::StrCat("rung_", source.name, "_", source.id);
}

// One text for all the kernels. Each starts with paragraphs of helpers, which must be defined once.
std::string Join(const std::vector<ProgramSource>& sources) {
  std::string text;
  std::set<absl::string_view> defined;
  for (const ProgramSource& source : sources) {
    const absl::string_view own = source.text;
    const size_t kernel = std::min(own.find("__kernel"), own.size());
    for (const absl::string_view paragraph : absl::StrSplit(own.substr(0, kernel), "\n\n")) {
      if (defined.insert(paragraph).second) absl::StrAppend(&text, paragraph, "\n\n");
    }
    absl::StrAppend(
        &text, absl::StrReplaceAll(own.substr(kernel), {{"rung_" + source.name, EntryOf(source)}}), "\n");
  }
  return text;
}

absl::StatusOr<Owned<cl_program>> CreateProgram(const Context& cl, const std::string& text,
                                                const std::string& binary) {
  cl_context context = cl.context.get();
  if (binary.empty()) {
    const char* lines = text.c_str();
    return Create("clCreateProgramWithSource", cl.api.CreateProgramWithSource, cl.api.ReleaseProgram, context,
                  1, &lines, nullptr);
  }
  const size_t size = binary.size();
  const auto* data = reinterpret_cast<const unsigned char*>(binary.data());
  return Create("clCreateProgramWithBinary", cl.api.CreateProgramWithBinary, cl.api.ReleaseProgram, context,
                1, &cl.device, &size, &data, nullptr);
}

ProgramOr KernelOf(const std::shared_ptr<Context>& context, const std::shared_ptr<_cl_program>& handle,
                   const ProgramSource& source) {
  const auto program = std::make_shared<ClProgram>(context, handle, source);
  RUNG_ASSIGN_OR_RETURN(const Owned<cl_kernel> kernel, program->CreateKernel());
  absl::Status status;
  const auto limit =
      Query<size_t>(Noting(status, "clGetKernelWorkGroupInfo", context->api.GetKernelWorkGroupInfo),
                    kernel.get(), context->device, CL_KERNEL_WORK_GROUP_SIZE);
  RUNG_RETURN_IF_ERROR(status);
  if (program->group_size() > limit) {
    return absl::OutOfRangeError(
        absl::StrCat("kernel ", source.name, " allows groups of ", limit, ", not ", source.group_size));
  }
  return program;
}

}  // namespace

ClProgram::ClProgram(std::shared_ptr<Context> context, std::shared_ptr<_cl_program> program,
                     const ProgramSource& source)
    : context_(std::move(context)),
      program_(std::move(program)),
      name_(EntryOf(source)),
      group_size_(source.group_size) {}

absl::StatusOr<std::string> ClProgram::Serialize() const {
  const Api& api = context_->api;
  // A host's context may have other devices, and the answers have a place for each.
  const size_t count = Query<cl_uint>(api.GetProgramInfo, program_.get(), CL_PROGRAM_NUM_DEVICES);
  const auto list = [&](cl_program_info what, auto& places) {
    const size_t bytes = std::span(places).size_bytes();
    return Check(api.GetProgramInfo(program_.get(), what, bytes, places.data(), nullptr), "clGetProgramInfo");
  };
  std::vector<cl_device_id> devices(count);
  std::vector<size_t> sizes(count);
  RUNG_RETURN_IF_ERROR(list(CL_PROGRAM_DEVICES, devices));
  RUNG_RETURN_IF_ERROR(list(CL_PROGRAM_BINARY_SIZES, sizes));
  const size_t own = std::find(devices.begin(), devices.end(), context_->device) - devices.begin();
  if (own == count || sizes[own] == 0) return absl::UnimplementedError("the driver gives no binaries");
  std::vector<std::string> binaries(count);
  std::vector<char*> places(count);
  for (size_t i = 0; i < count; ++i) places[i] = binaries[i].append(sizes[i], '\0').data();
  RUNG_RETURN_IF_ERROR(list(CL_PROGRAM_BINARIES, places));
  return std::move(binaries[own]);
}

absl::StatusOr<std::vector<ProgramOr>> CompilePrograms(const std::shared_ptr<Context>& context,
                                                       const DeviceInfo& info,
                                                       const std::vector<ProgramSource>& sources,
                                                       const std::string& serialized) {
  const ProgramSource& source = sources[0];
  RUNG_ASSIGN_OR_RETURN(const std::shared_ptr<_cl_program> handle,
                        CreateProgram(*context, Join(sources), serialized));
  const std::string options =
      absl::StrCat("-w", source.features.exact_divide ? " -cl-fp32-correctly-rounded-divide-sqrt" : "",
                   source.features.flushes_denormals ? " -cl-denorms-are-zero" : "",
                   source.features.dot_khr ? " -cl-std=CL3.0" : "",
                   // Its interpreter takes a vector's true for 255 in optimized code.
                   info.driver.starts_with("Oclgrind") ? " -cl-opt-disable" : "");
  if (const cl_int code =
          context->api.BuildProgram(handle.get(), 1, &context->device, options.c_str(), nullptr, nullptr);
      code != CL_SUCCESS) {
    return absl::InternalError(absl::StrCat(
        "kernel ", source.name, sources.size() > 1 ? ", or one beside it," : "",
        " did not compile (OpenCL error ", code, "):\n",
        QueryText(context->api.GetProgramBuildInfo, handle.get(), context->device, CL_PROGRAM_BUILD_LOG)));
  }
  std::vector<ProgramOr> programs;
  programs.reserve(sources.size());
  for (const ProgramSource& each : sources) programs.push_back(KernelOf(context, handle, each));
  return programs;
}

}  // namespace rung::opencl
