"""The least that any OpenCL program costs: starting the driver, and compiling and running one kernel."""

from ctypes import byref, c_char_p, c_int, c_size_t, c_uint64, sizeof

from opencl_calls import MEMORY_READ_WRITE, check, create, load, open_device

SOURCE = b"kernel void store(global int* out) { out[get_global_id(0)] = 42; }"


def run_trivial_kernel() -> None:
    cl = load()
    device, context, queue = open_device(cl)
    program = create(cl.clCreateProgramWithSource, context, 1, byref(c_char_p(SOURCE)), None)
    check(cl.clBuildProgram, program, 1, byref(device), None, None, None)
    kernel, result = create(cl.clCreateKernel, program, b"store"), c_int()
    size = c_size_t(sizeof(result))
    buffer = create(cl.clCreateBuffer, context, c_uint64(MEMORY_READ_WRITE), size, None)
    check(cl.clSetKernelArg, kernel, 0, c_size_t(sizeof(buffer)), byref(buffer))
    check(cl.clEnqueueNDRangeKernel, queue, kernel, 1, None, byref(c_size_t(1)), None, 0, None, None)
    check(cl.clEnqueueReadBuffer, queue, buffer, 1, c_size_t(0), size, byref(result), 0, None, None)
    if result.value != 42:
        raise RuntimeError("the trivial kernel did not run")
