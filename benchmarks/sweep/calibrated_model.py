"""Builds .tflite models with random weights. Each int8 tensor's scale covers its values on a random input."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import OpResolverType
from model_builder import Grid, ModelBuilder, infer, open_model, options
from numpy.typing import NDArray

RELU, RELU6 = schema.ActivationFunctionType.RELU, schema.ActivationFunctionType.RELU6
HEADROOM = 1.15  # For other inputs, and for the errors of the layers before.
FIXED_GRIDS = dict.fromkeys(["SOFTMAX", "LOGISTIC"], Grid(1 / 256, -128))
FIXED_GRIDS |= dict.fromkeys(["TANH", "L2_NORMALIZATION"], Grid(1 / 128, 0))


@dataclass
class Value:
    """A tensor of the model, and what it holds in float."""

    index: int
    real: NDArray[Any]
    grid: Any = None
    is_constant: bool = False

    @property
    def channels(self) -> int:
        return int(self.real.shape[-1])


class Net:
    def __init__(self, dtype: str = "int8") -> None:
        self.dtype, self.builder, self.rng = dtype, ModelBuilder(), np.random.default_rng(0)

    def noise(self, shape: Sequence[int], spread: float = 1) -> NDArray[Any]:
        return self.rng.standard_normal(shape, np.float32) * np.float32(spread)

    def grid_for(self, *reals: NDArray[Any]) -> Any:
        if self.dtype == "float32":
            return None
        low, high = min(0, *(float(r.min()) for r in reals)), max(1e-6, *(float(r.max()) for r in reals))
        scale = float(np.float32(HEADROOM * (high - low) / 255))
        return Grid(scale, round(-128 - HEADROOM * low / scale))

    def tensor(self, real: NDArray[Any], is_constant: bool = False) -> Value:
        grid = self.grid_for(real)
        stored = np.clip(np.rint(real / grid.scale) + grid.zero_point, -128, 127) if grid else real
        add = self.builder.constant if is_constant else self.builder.input
        return Value(add(stored.astype(self.dtype), grid), real, grid, is_constant)

    def input(self, *shape: int) -> Value:
        return self.tensor(self.noise(shape))

    def integers(self, values: Any) -> Value:
        return Value(self.builder.integers(values), np.array(values, np.int32), is_constant=True)

    def apply(
        self, operator: str, inputs: Sequence[Value], settings: Any = None, grid: Any = None, dtype: str = ""
    ) -> Value:
        """Runs the operator alone in float, to learn its result's range."""
        probe = ModelBuilder()
        operands = [(probe.constant if x.is_constant else probe.input)(x.real) for x in inputs]
        probe.apply(operator, operands, [probe.tensor(dtype or "float32")], settings)
        interpreter = open_model(probe.finish(), resolver=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES)
        (real,) = infer(interpreter, probe.input_values)
        if self.dtype == "int8" and not dtype:
            grid = grid or FIXED_GRIDS.get(operator) or self.grid_for(real)
        result = self.builder.tensor(dtype or self.dtype, grid)
        self.builder.apply(operator, [x.index for x in inputs], [result], settings)
        return Value(result, real, grid)

    def move(self, operator: str, x: Value, *lists: Any, settings: Any = None) -> Value:
        """For an operator whose result has its input's scale."""
        return self.apply(operator, [x, *map(self.integers, lists)], settings, x.grid)

    def convert(self, operator: str, x: Value, dtype: str, grid: Any) -> Value:
        return Value(
            self.builder.apply(operator, [x.index], [self.builder.tensor(dtype, grid)]), x.real, grid
        )

    def concat(self, *parts: Value) -> Value:
        if grid := self.grid_for(*(part.real for part in parts)):
            parts = tuple(x if x.grid == grid else self.convert("QUANTIZE", x, "int8", grid) for x in parts)
        return self.apply("CONCATENATION", parts, options("Concatenation", axis=parts[0].real.ndim - 1), grid)

    def weights_and_bias(self, x: Value, shape: Sequence[int], axis: int = 0) -> list[Value]:
        """The sums have a spread of about 1, as after a batch normalization."""
        filters = shape[axis]
        weights = self.noise(shape, (np.prod(shape) / filters * np.mean(np.square(x.real))) ** -0.5)
        bias = self.noise([filters], 0.1)
        if self.dtype == "float32":
            return [self.tensor(weights, True), self.tensor(bias, True)]
        scales = np.abs(weights).max(tuple(i for i in range(len(shape)) if i != axis), keepdims=True) / 127
        sums = scales.ravel() * np.float32(x.grid.scale)
        stored = self.builder.constant(
            np.rint(weights / scales).astype(np.int8), Grid(scales.ravel(), 0, axis)
        )
        offsets = self.builder.constant(np.rint(bias / sums).astype(np.int32), Grid(sums))
        return [Value(stored, weights, is_constant=True), Value(offsets, bias, is_constant=True)]

    def conv(self, x: Value, filters: int, size: int = 1, stride: int = 1, fused: int = 0) -> Value:
        settings = options("Conv2D", strideW=stride, strideH=stride, fusedActivationFunction=fused)
        operands = self.weights_and_bias(x, [filters, size, size, x.channels])
        return self.apply("CONV_2D", [x, *operands], settings)

    def depthwise(self, x: Value, size: int = 3, stride: int = 1, fused: int = 0) -> Value:
        settings = options(
            "DepthwiseConv2D",
            strideW=stride,
            strideH=stride,
            depthMultiplier=1,
            fusedActivationFunction=fused,
        )
        operands = self.weights_and_bias(x, [1, size, size, x.channels], 3)
        return self.apply("DEPTHWISE_CONV_2D", [x, *operands], settings)

    def up_conv(self, x: Value, filters: int, size: int = 2) -> Value:
        batch, height, width, channels = x.real.shape
        weights, bias = self.weights_and_bias(x, [filters, size, size, channels])
        shape = self.integers([batch, 2 * height, 2 * width, filters])
        settings = options("TransposeConv", strideW=2, strideH=2)
        return self.apply("TRANSPOSE_CONV", [shape, weights, x, bias], settings)

    def dense(self, x: Value, units: int) -> Value:
        operands = self.weights_and_bias(x, [units, x.channels])
        return self.apply("FULLY_CONNECTED", [x, *operands], options("FullyConnected", keepNumDims=True))

    def pool(self, operator: str, x: Value, size: int, stride: int) -> Value:
        settings = options("Pool2D", filterWidth=size, filterHeight=size, strideW=stride, strideH=stride)
        return self.move(operator, x, settings=settings)

    def mean(self, x: Value, *axes: int) -> Value:
        return self.apply("MEAN", [x, self.integers(axes)], options("Reducer", keepDims=True))

    def softmax(self, x: Value) -> Value:
        return self.apply("SOFTMAX", [x], options("Softmax", beta=1))

    def double(self, operator: str, x: Value) -> Value:
        settings = options(operator.title().replace("_", ""), halfPixelCenters=True)
        return self.move(operator, x, [2 * side for side in x.real.shape[1:3]], settings=settings)

    def finish(self, *outputs: Value) -> bytes:
        return bytes(self.builder.finish([x.index for x in outputs]))
