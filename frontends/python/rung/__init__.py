"""Quantized tensor operations and LiteRT models on OpenCL and Vulkan, with the CPU reference's exact bits."""

from . import _native
from ._arrays import Port
from ._delegate import delegate_path, load_delegate
from ._device import Device, DeviceInfo, Model, Operation, devices, operations, run
from ._native import Error

__version__ = _native.version()
__all__ = [
    "Device",
    "DeviceInfo",
    "Error",
    "Model",
    "Operation",
    "Port",
    "delegate_path",
    "devices",
    "load_delegate",
    "operations",
    "run",
]
