"""The operations that rung and its peers are timed on, and what the peers share."""

import math
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

CHANNELS = 96
SCALE, ZERO_POINT = 0.02, -3
OUTPUT_SCALE, OUTPUT_ZERO_POINT = 0.03, 5  # Of requantization.
# The range that SCALE and ZERO_POINT give to int8, and a different multiple of it for each channel.
LOW, HIGH = (-128 - ZERO_POINT) * SCALE, (127 - ZERO_POINT) * SCALE
SPREAD = np.linspace(0.5, 1.5, CHANNELS, dtype=np.float32)

# Beside WORKLOADS: M x K float activations times constant K x N int8 weights with a scale for each column.
PRODUCT = "product"

# Measures a prepared workload, in microseconds a call.
Timer = Callable[[], float]


def time_on_host(call: Callable[[], object]) -> float:
    """Returns the median microseconds of at least three calls that take at least 0.2 s together."""
    seconds: list[float] = []
    while len(seconds) < 3 or sum(seconds) < 0.2:
        start = time.perf_counter()
        call()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds) * 1e6


def product_data(m: int, k: int, n: int) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    """Returns the activations, the weights and their scales."""
    rng = np.random.default_rng(1)
    x = rng.random((m, k), np.float32) * np.float32(6) - np.float32(3)
    return x, rng.integers(-127, 128, (k, n), np.int8), SCALE * np.linspace(0.5, 1.5, n, dtype=np.float32)


def check_product(row: NDArray[Any], x: NDArray[Any], weights: NDArray[Any], scales: NDArray[Any]) -> None:
    """Checks the last row of a result, loosely enough for activations that were quantized."""
    expected = x[-1] @ weights * scales
    if not np.abs(row - expected).max() <= 0.02 * np.linalg.norm(x[-1]) * 127 * scales.max():
        raise RuntimeError("the output is not the product")


@dataclass(frozen=True)
class Workload:
    """One operation, with the names of TensorFlow, which are also rung's."""

    op: str
    constants: dict[str, Any]  # The inputs after the first, in order.
    attributes: dict[str, Any]
    input_type: str = "f32"
    channels_first: bool = False

    def shape(self, elements: int) -> tuple[int, ...]:
        """Returns the shape of a square image with about so many elements."""
        side = max(1, round(math.sqrt(elements / CHANNELS)))
        return (CHANNELS, side, side) if self.channels_first else (1, side, side, CHANNELS)

    def data(self, elements: int) -> NDArray[Any]:
        rng, shape = np.random.default_rng(1), self.shape(elements)
        if self.input_type == "i8":
            return rng.integers(-128, 128, shape, np.int8)
        return rng.random(shape, np.float32) * np.float32(6) - np.float32(3)


def _parameters(prefix: str = "", scale: float = SCALE, zero_point: int = ZERO_POINT) -> dict[str, Any]:
    return {prefix + "scales": np.float32(scale), prefix + "zero_points": np.int32(zero_point)}


def _bounds(prefix: str = "") -> dict[str, int]:
    return {prefix + "quantization_min_val": -128, prefix + "quantization_max_val": 127}


WORKLOADS = {
    "fake-quant": Workload("FakeQuantWithMinMaxArgs", {}, {"min": LOW, "max": HIGH}),
    "fake-quant-first-axis": Workload(
        "QuantizeAndDequantizeV3",
        {"input_min": LOW * SPREAD, "input_max": HIGH * SPREAD, "num_bits": np.int32(8)},
        {"axis": 0},
        channels_first=True,
    ),
    "fake-quant-last-axis": Workload(
        "FakeQuantWithMinMaxVarsPerChannel", {"min": LOW * SPREAD, "max": HIGH * SPREAD}, {}
    ),
    "fake-quant-reduced": Workload(
        "QuantizeAndDequantizeV2", {"input_min": np.float32(0), "input_max": np.float32(0)}, {}
    ),
    "quantize": Workload("UniformQuantize", _parameters(), {"Tout": "qint8"} | _bounds()),
    "dequantize": Workload("UniformDequantize", _parameters(), {"Tout": "float"} | _bounds(), "i8"),
    "requantize": Workload(
        "UniformRequantize",
        _parameters("input_") | _parameters("output_", OUTPUT_SCALE, OUTPUT_ZERO_POINT),
        {"Tout": "qint8"} | _bounds("input_") | _bounds("output_"),
        "i8",
    ),
}
