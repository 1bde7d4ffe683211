#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <stdexcept>
#include <string>
#include <vector>

// Stands for an application's own OpenCL code. It knows nothing of rung.
class OpenClHost {
 public:
  explicit OpenClHost(cl_command_queue_properties properties = 0) {
    cl_platform_id platform = nullptr;
    Check(clGetPlatformIDs(1, &platform, nullptr));
    Check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device_, nullptr));
    context_ = Create(clCreateContext, nullptr, 1, &device_, nullptr, nullptr);
    queue_ = Create(clCreateCommandQueue, context_, device_, properties);
  }
  OpenClHost(const OpenClHost&) = delete;
  OpenClHost& operator=(const OpenClHost&) = delete;
  ~OpenClHost() {
    clFinish(queue_);
    for (cl_mem buffer : buffers_) clReleaseMemObject(buffer);
    clReleaseCommandQueue(queue_);
    clReleaseContext(context_);
  }

  cl_context context() const { return context_; }
  cl_command_queue queue() const { return queue_; }

  cl_mem NewBuffer(size_t bytes, cl_mem_flags flags = CL_MEM_READ_WRITE) {
    return buffers_.emplace_back(Create(clCreateBuffer, context_, flags, bytes, nullptr));
  }

  // Enqueues a kernel that runs `statement` for each `i` below `count`, on the floats `x`.
  void Launch(const std::string& statement, cl_mem x, size_t count) {
    const std::string source =
        "kernel void host(global float* x) { int i = get_global_id(0); " + statement + " }";
    const char* text = source.c_str();
    cl_program program = Create(clCreateProgramWithSource, context_, 1, &text, nullptr);
    Check(clBuildProgram(program, 1, &device_, "", nullptr, nullptr));
    cl_kernel kernel = Create(clCreateKernel, program, "host");
    Check(clSetKernelArg(kernel, 0, sizeof(cl_mem), &x));
    Check(clEnqueueNDRangeKernel(queue_, kernel, 1, nullptr, &count, nullptr, 0, nullptr, nullptr));
    clReleaseKernel(kernel);
    clReleaseProgram(program);
  }

  // These two wait for all that is in the queue.
  void Write(cl_mem buffer, const void* from, size_t bytes) {
    Check(clEnqueueWriteBuffer(queue_, buffer, CL_TRUE, 0, bytes, from, 0, nullptr, nullptr));
  }
  void Read(cl_mem buffer, void* to, size_t bytes) {
    Check(clEnqueueReadBuffer(queue_, buffer, CL_TRUE, 0, bytes, to, 0, nullptr, nullptr));
  }

 private:
  static void Check(cl_int code) {
    if (code != CL_SUCCESS) throw std::runtime_error("OpenCL error " + std::to_string(code));
  }
  template <typename Function, typename... Arguments>
  static auto Create(Function create, Arguments... arguments) -> decltype(create(arguments..., nullptr)) {
    cl_int code = CL_SUCCESS;
    auto handle = create(arguments..., &code);
    Check(code);
    return handle;
  }

  cl_device_id device_ = nullptr;
  cl_context context_ = nullptr;
  cl_command_queue queue_ = nullptr;
  std::vector<cl_mem> buffers_;
};
