#pragma once

#include <rung/backends/opencl/context.h>

namespace rung::opencl {

// One kernel of an OpenCL program, which may hold others.
class ClProgram final : public Program {
 public:
  ClProgram(std::shared_ptr<Context> context, std::shared_ptr<_cl_program> program,
            const ProgramSource& source);

  size_t group_size() const { return group_size_; }

  absl::StatusOr<Owned<cl_kernel>> CreateKernel() const {
    return Create("clCreateKernel", context_->api.CreateKernel, context_->api.ReleaseKernel, program_.get(),
                  name_.c_str());
  }

  absl::StatusOr<std::string> Serialize() const override;

 private:
  std::shared_ptr<Context> context_;
  std::shared_ptr<_cl_program> program_;
  std::string name_;
  size_t group_size_;
};

// Device::CompileTogether: all the kernels make one OpenCL program.
absl::StatusOr<std::vector<ProgramOr>> CompilePrograms(const std::shared_ptr<Context>& context,
                                                       const DeviceInfo& info,
                                                       const std::vector<ProgramSource>& sources,
                                                       const std::string& serialized);

}  // namespace rung::opencl
