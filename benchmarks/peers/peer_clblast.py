"""CLBlast's float32 SGEMM with the parameters it ships, on the first OpenCL GPU, or else the first device.

The weights are dequantized beforehand, and all buffers, scratch included, stay on the device. A call may be
several kernels, of which CLBlast gives only the last one's event, so these are host times of queued calls.
"""

import ctypes
import weakref
from ctypes import byref, c_float, c_size_t, c_uint64, c_void_p
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from opencl_calls import MEMORY_READ_WRITE, check, create, load, open_device
from workloads import Timer, check_product, product_data, time_on_host

CL, CLBLAST = load(), ctypes.CDLL("libclblast.so.1")
DEVICE_NAME, COPY_HOST_PTR = 0x102B, 32
ROW_MAJOR, NO_TRANSPOSE = 101, 111


@cache  # CLBlast compiles its kernels once for each context.
def shared_device() -> tuple[c_void_p, c_void_p, str]:
    """Returns a context, a queue and the device's name."""
    device, context, queue = open_device(CL)
    name = ctypes.create_string_buffer(1024)
    check(CL.clGetDeviceInfo, device, DEVICE_NAME, c_size_t(len(name)), name, None)
    return context, queue, name.value.decode()


def prepare_product(variant: str, m: int, k: int, n: int) -> tuple[Timer, str]:
    context, queue, name = shared_device()

    def upload(array: NDArray[Any]) -> c_void_p:
        flags = c_uint64(MEMORY_READ_WRITE | COPY_HOST_PTR)
        buffer = create(CL.clCreateBuffer, context, flags, c_size_t(array.nbytes), array.ctypes)
        weakref.finalize(buffer, CL.clReleaseMemObject, c_void_p(buffer.value))
        return buffer

    x, weights, scales = product_data(m, k, n)
    y = np.zeros((m, n), np.float32)
    shape = (ROW_MAJOR, NO_TRANSPOSE, NO_TRANSPOSE, c_size_t(m), c_size_t(n), c_size_t(k))
    a, b, c = ((upload(v), c_size_t(0), c_size_t(v.shape[1])) for v in (x, weights * scales, y))
    size = c_size_t()
    check(CLBLAST.CLBlastSGemmTempBufferSize, *shape, *a[1:], *b[1:], *c[1:], byref(queue), byref(size))
    scratch = upload(np.zeros(max(size.value, 1), np.uint8))
    arguments = (*shape, c_float(1), *a, *b, c_float(0), *c, byref(queue), None, scratch)

    def run(calls: int) -> None:
        for _ in range(calls):
            check(CLBLAST.CLBlastSgemmWithTempBuffer, *arguments)
        check(CL.clFinish, queue)

    run(1)
    check(CL.clEnqueueReadBuffer, queue, c[0], 1, c_size_t(0), c_size_t(y.nbytes), y.ctypes, 0, None, None)
    check_product(y[-1], x, weights, scales)
    calls = max(1, round(20_000 / time_on_host(lambda: run(1))))  # One wait in about 20 ms.
    return lambda: time_on_host(lambda: run(calls)) / calls, f"CLBlast {variant}, untuned, {name}"
