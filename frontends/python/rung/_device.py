import functools
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _native
from ._arrays import DTYPES, INT4, Array, Port, as_array, pack_int4, type_of

Backend = Literal["opencl", "vulkan"]
Attribute = bool | int | float | str | np.generic | DTypeLike

# The attributes that declare the types of an operation's first two inputs.
_TYPE_ATTRIBUTES = {0: "Tin", 1: "Trhs"}


@dataclass(frozen=True)
class DeviceInfo:
    backend: str
    name: str
    driver: str
    is_software: bool


def _info(backend: str, name: bytes, driver: bytes, is_software: bool) -> DeviceInfo:
    return DeviceInfo(backend, name.decode(errors="replace"), driver.decode(errors="replace"), is_software)


def _text(value: Attribute) -> str:
    if isinstance(value, float | np.floating):
        return repr(float(value))
    return np.dtype(value).name if isinstance(value, type) else str(value)


class _Compiled:
    def __init__(self, native: _native.Executable) -> None:
        self._native = native
        self.inputs = self._ports(0)
        self.outputs = self._ports(1)

    def _ports(self, side: int) -> tuple[Port, ...]:
        return tuple(
            Port(name.decode(errors="replace"), DTYPES[kind], tuple(dims), kind == INT4, scale, zero_point)
            for name, kind, dims, scale, zero_point in self._native.ports(side)
        )

    def _stored(self, values: tuple[ArrayLike, ...]) -> list[Array]:
        if len(values) != len(self.inputs):
            raise TypeError(f"the inputs are {[port.name for port in self.inputs]}; got {len(values)}")
        return list(map(Port.stored, self.inputs, values))


class Operation(_Compiled):
    """An operation compiled for one device, and for inputs of fixed types and shapes."""

    def __call__(self, *inputs: ArrayLike, out: Array | None = None) -> Array:
        """Takes the inputs that are not constants. `out`, if given, is contiguous and gets the result."""
        port = self.outputs[0]
        if out is not None:
            port.check(out)
        stored = port.empty() if out is None or port.is_int4 else out
        self._native.run(self._stored(inputs), [stored])
        if out is None:
            return port.result(stored)
        if port.is_int4:
            out[...] = port.result(stored)
        return out


class Model(_Compiled):
    """A .tflite model compiled for one device."""

    def __call__(self, *inputs: ArrayLike) -> list[Array]:
        stored = list(map(Port.empty, self.outputs))
        self._native.run(self._stored(inputs), stored)
        return list(map(Port.result, self.outputs, stored))


class Device:
    """One device, by its position in `devices(backend)`. Threads may share it, and take turns.

    With a `cache_dir`, compiled programs outlive the process.
    """

    def __init__(
        self, backend: Backend | None = None, index: int = 0, cache_dir: str | os.PathLike[str] | None = None
    ) -> None:
        self._native = _native.Device(backend, index, None if cache_dir is None else os.fspath(cache_dir))
        self.info = _info(*self._native.info())

    def compile(
        self, name: str, /, *inputs: ArrayLike, dynamic: bool = False, **attributes: Attribute
    ) -> Operation:
        """Compiles for a first input like this one. The others are constants, unless `dynamic`."""
        texts = {key: _text(value) for key, value in attributes.items()}
        operands = []
        for position, array in enumerate(map(as_array, inputs)):
            declared = texts.get(_TYPE_ATTRIBUTES.get(position, ""))
            is_int4 = array.dtype == np.int8 and declared in ("int4", "qint4", "i4")
            constant = None if dynamic or position == 0 else pack_int4(array) if is_int4 else array
            operands.append((INT4 if is_int4 else type_of(array), array.shape, constant))
        return Operation(self._native.compile_operation(name, operands, list(texts.items())))

    def run(self, name: str, /, *inputs: ArrayLike, **attributes: Attribute) -> Array:
        """Compiles an operation and calls it once."""
        arrays = list(map(as_array, inputs))
        return self.compile(name, *arrays, dynamic=False, **attributes)(arrays[0])

    def load_model(self, model: str | os.PathLike[str] | bytes, *, allow_inexact: bool = False) -> Model:
        """Compiles a .tflite file, from its path or its bytes."""
        content = model if isinstance(model, bytes) else Path(model).read_bytes()
        return Model(self._native.compile_model(content, allow_inexact))


def devices(backend: Backend | None = None) -> list[DeviceInfo]:
    """The devices of a back end, or of the default one, real GPUs first. With none, it raises Error."""
    return [_info(*facts) for facts in _native.list_devices(backend)]


def operations() -> dict[str, str]:
    """Each operation's inputs and attributes, by its name."""
    return _native.operations()


_default_device = functools.cache(Device)


def run(name: str, /, *inputs: ArrayLike, **attributes: Attribute) -> Array:
    """Device.run on the default device, which stays open."""
    return _default_device().run(name, *inputs, **attributes)
