"""The least that any OpenCL program costs: starting the driver, and compiling and running one kernel."""

import ctypes
from ctypes import byref, c_char_p, c_int, c_size_t, c_uint, c_uint64, c_void_p

SOURCE = b"kernel void store(global int* out) { out[get_global_id(0)] = 42; }"
DEVICE_TYPE_GPU, DEVICE_TYPE_ALL, MEMORY_READ_WRITE = 4, 0xFFFFFFFF, 1


def run_trivial_kernel() -> None:
    """Uses the first GPU, or else the first device."""
    library = ctypes.CDLL("libOpenCL.so.1")

    def check(name: str, status: int) -> None:
        if status:
            raise RuntimeError(f"{name} gives the error {status}")

    def call(name: str, *arguments: object) -> None:
        check(name, library[name](*arguments))

    def create(name: str, *arguments: object) -> c_void_p:
        function, status = library[name], c_int()
        function.restype = c_void_p
        result = c_void_p(function(*arguments, byref(status)))
        check(name, status.value)
        return result

    platforms, count, device = (c_void_p * 16)(), c_uint(), c_void_p()
    call("clGetPlatformIDs", len(platforms), platforms, byref(count))
    if all(
        library.clGetDeviceIDs(c_void_p(platform), c_uint64(kind), 1, byref(device), None)
        for kind in (DEVICE_TYPE_GPU, DEVICE_TYPE_ALL)
        for platform in platforms[: count.value]
    ):
        raise RuntimeError("there is no OpenCL device")
    context = create("clCreateContext", None, 1, byref(device), None, None)
    queue = create("clCreateCommandQueue", context, device, c_uint64(0))
    program = create("clCreateProgramWithSource", context, 1, byref(c_char_p(SOURCE)), None)
    call("clBuildProgram", program, 1, byref(device), None, None, None)
    kernel, result = create("clCreateKernel", program, b"store"), c_int()
    size = c_size_t(ctypes.sizeof(result))
    buffer = create("clCreateBuffer", context, c_uint64(MEMORY_READ_WRITE), size, None)
    call("clSetKernelArg", kernel, 0, c_size_t(ctypes.sizeof(buffer)), byref(buffer))
    call("clEnqueueNDRangeKernel", queue, kernel, 1, None, byref(c_size_t(1)), None, 0, None, None)
    call("clEnqueueReadBuffer", queue, buffer, 1, c_size_t(0), size, byref(result), 0, None, None)
    if result.value != 42:
        raise RuntimeError("the trivial kernel did not run")
