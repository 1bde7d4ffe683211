"""Between NumPy's arrays and the C API's."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]

# By rung_type. NumPy has no int4, so its values are held in int8.
DTYPES = [np.dtype(name) for name in "float32 float16 int32 int16 int8 uint8 int8 int64".split()]
INT4 = 6


@dataclass(frozen=True)
class Port:
    """An input or an output. For a model's tensor with one scale, real = scale * (stored - zero_point)."""

    name: str
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    is_int4: bool
    scale: float
    zero_point: int

    def check(self, array: Array) -> None:
        if array.dtype != self.dtype or array.shape != self.shape:
            wanted, given = f"{self.dtype}{list(self.shape)}", f"{array.dtype}{list(array.shape)}"
            raise ValueError(f"'{self.name}' is {wanted}; got {given}")

    def stored(self, value: ArrayLike) -> Array:
        """The bytes for the device, which are those of a contiguous array itself."""
        array = as_array(value)
        self.check(array)
        return pack_int4(array) if self.is_int4 else array

    def empty(self) -> Array:
        if self.is_int4:
            return np.empty((math.prod(self.shape) + 1) // 2, np.uint8)
        return np.empty(self.shape, self.dtype)

    def result(self, stored: Array) -> Array:
        if not self.is_int4:
            return stored
        halves = np.stack([stored << 4, stored], axis=1).view(np.int8) >> 4
        return halves.reshape(-1)[: math.prod(self.shape)].reshape(self.shape)


def as_array(value: ArrayLike) -> Array:
    """Python's floats become float32, and its integers int32. An array keeps its type."""
    array = np.asarray(value, order="C")
    if array is value or hasattr(value, "dtype") or array.dtype.itemsize != 8:
        return array
    if array.dtype.kind == "f":
        return array.astype(np.float32)
    narrow = array.astype(np.int32)
    if not np.array_equal(narrow, array):
        raise ValueError("an integer does not fit int32")
    return narrow


def type_of(array: Array) -> int:
    if array.dtype not in DTYPES[:INT4]:
        raise ValueError(f"the type {array.dtype} is not one of {', '.join(map(str, DTYPES[:INT4]))}")
    return DTYPES.index(array.dtype)


def pack_int4(array: Array) -> Array:
    if array.size and not -8 <= array.min() <= array.max() <= 7:
        raise ValueError(f"int4 holds -8 to 7; got {array.min()} to {array.max()}")
    values = array.reshape(-1).view(np.uint8)
    packed: Array = values[::2] & 15
    packed[: values.size // 2] |= values[1::2] << 4
    return packed
