"""The OpenCL driver through ctypes."""

import ctypes
from ctypes import byref, c_int, c_uint, c_uint64, c_void_p
from typing import Any

DEVICE_TYPE_GPU, DEVICE_TYPE_ALL, MEMORY_READ_WRITE = 4, 0xFFFFFFFF, 1


def load() -> ctypes.CDLL:
    return ctypes.CDLL("libOpenCL.so.1")


def check(function: Any, *arguments: object) -> None:
    """Calls a function that returns its status."""
    if status := function(*arguments):
        raise RuntimeError(f"{function.__name__} returned {status}")


def create(function: Any, *arguments: object) -> c_void_p:
    """Calls a function that returns a handle, and its status in one more argument."""
    function.restype, status = c_void_p, c_int()
    handle = function(*arguments, byref(status))
    if status.value:
        raise RuntimeError(f"{function.__name__} returned {status.value}")
    return c_void_p(handle)


def open_device(cl: ctypes.CDLL) -> tuple[c_void_p, c_void_p, c_void_p]:
    """Returns the first GPU, or else the first device, with a context and a queue."""
    platforms, count, device = (c_void_p * 16)(), c_uint(), c_void_p()
    check(cl.clGetPlatformIDs, len(platforms), platforms, byref(count))
    if all(
        cl.clGetDeviceIDs(c_void_p(platform), c_uint64(kind), 1, byref(device), None)
        for kind in (DEVICE_TYPE_GPU, DEVICE_TYPE_ALL)
        for platform in platforms[: count.value]
    ):
        raise RuntimeError("there is no OpenCL device")
    context = create(cl.clCreateContext, None, 1, byref(device), None, None)
    return device, context, create(cl.clCreateCommandQueue, context, device, c_uint64(0))
