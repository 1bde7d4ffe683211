"""Elementwise operators, conversions and reductions."""

import math

import numpy as np
from ai_edge_litert.schema_py_generated import TensorType
from draw import ANY, NUMERIC, QUANTIZED, generates
from model_builder import Grid, options


def broadcast_shapes(d):
    shape = d.shape(1, d.pick(4, 4, 5))
    if d.chance(0.3):
        return shape, shape
    ones = ([d.pick(1, n) for n in shape[d.between(0, len(shape)) :]] for _ in range(2))
    shapes = d.pick(shape, shape, next(ones)), d.pick(shape[-1:], next(ones))
    return shapes if d.chance(0.7) else shapes[::-1]


def operands(d, a, a_grid, b, b_grid):
    """At most one is a constant."""
    if d.chance(0.2):
        return [d.constant(a, a_grid), d.input(b, b_grid)]
    return [d.input(a, a_grid), d.operand(b, b_grid)]


def lowest(d):
    return int(np.iinfo(d.dtype).min)


@generates("ADD SUB MUL", ANY)
@generates("SQUARED_DIFFERENCE", ("int8", "float32"))
def arithmetic(d):
    a_shape, b_shape = broadcast_shapes(d)
    a_grid, b_grid = d.grid(), d.grid(d.pick(0.03, 0.03, 0.002, 0.2))
    a, b = d.magnitude(a_grid), d.magnitude(b_grid)
    magnitude = {"MUL": a * b, "SQUARED_DIFFERENCE": 2 * (a * a + b * b)}.get(d.operator, math.hypot(a, b))
    settings = None
    if d.operator != "SQUARED_DIFFERENCE":
        settings = options(d.operator.title(), fusedActivationFunction=d.activation())
    inputs = operands(d, d.values(a_shape), a_grid, d.values(b_shape), b_grid)
    d.emit(inputs, d.result_grid(magnitude), settings)


@generates("DIV FLOOR_DIV", ("float32", "int32"))
def division(d):
    a, b = map(d.values, broadcast_shapes(d))
    b = b // 50 if d.kind == "int32" else b
    settings = options("Div", fusedActivationFunction=d.activation()) if d.operator == "DIV" else None
    d.emit(operands(d, a, None, np.where(b == 0, 7, b).astype(d.dtype), None), settings=settings)


@generates("MINIMUM MAXIMUM", ANY)
def extreme(d):
    a, b = map(d.values, broadcast_shapes(d))
    grid = d.grid()
    d.emit(operands(d, a, grid, b, grid), grid)


@generates("NEG", ("float32", "int32"))
@generates("ABS", ("int8", "float32", "int32"))
@generates("RELU RELU6 RELU_N1_TO_1 RELU_0_TO_1 HARD_SWISH", NUMERIC)
def rescaling_function(d):
    grid = d.grid()
    result = grid if d.chance(0.2) else d.result_grid(0.5 if "_TO_" in d.operator else d.magnitude(grid))
    d.emit([d.data(d.shape(), grid)], result)


@generates("LEAKY_RELU", NUMERIC)
def leaky_relu(d):
    grid, alpha = d.grid(), d.pick(0.1, 0.2, 0.25, 0.5, 1.5, -0.5, -0.3, d.rng.uniform(0, 1))
    d.emit([d.data(d.shape(), grid)], d.result_grid(d.magnitude(grid)), options("LeakyRelu", alpha=alpha))


@generates("PRELU", NUMERIC)
def prelu(d):
    shape, grid = d.shape(), d.grid()
    alpha_shape = d.pick(shape[-1:], [d.pick(1, n) for n in shape[d.between(0, len(shape) - 1) :]])
    inputs = [d.data(shape, grid), d.constant(d.values(alpha_shape), d.grid(0.004))]
    d.emit(inputs, d.result_grid(d.magnitude(grid)))


@generates("GELU", NUMERIC, exact_floats=False)
def gelu(d):
    grid = d.grid()
    d.emit(
        [d.data(d.shape(), grid)], d.result_grid(d.magnitude(grid)), options("Gelu", approximate=d.chance())
    )


@generates("LOGISTIC TANH", NUMERIC, exact_floats=False)
def sigmoid(d):
    grid = None
    if d.quantized:
        grid = Grid(1 / 256, lowest(d)) if d.operator == "LOGISTIC" else Grid(1 / 128, lowest(d) + 128)
    d.emit([d.data(d.shape(), d.grid())], grid)


@generates("SQRT", ("float32",))
@generates("RSQRT", ("int8", "float32"))
def root(d):
    if d.quantized:  # LiteRT refuses a value below the zero point.
        grid = Grid(d.scale(0.03), d.pick(-128, d.between(-128, 0)))
        x = d.input(np.maximum(d.values(d.shape()), grid.zero_point), grid)
        d.emit([x], Grid(d.scale(0.01), d.pick(-128, d.between(-128, 0))))
    else:
        d.emit([d.input(np.abs(d.values(d.shape())) + np.float32(1 / 64))])


@generates("SOFTMAX", NUMERIC, exact_floats=False)
def softmax(d):
    # LiteRT aborts once a row's exponentials sum to 512.
    shape = d.shape()[:-1] + [d.pick(d.channels(), d.between(2, 500))]
    x = d.data(shape, d.grid(d.pick(0.01, 0.06, 0.25)))
    d.emit(
        [x],
        Grid(1 / 256, lowest(d)) if d.quantized else None,
        options("Softmax", beta=d.pick(1, 1, 0.5, 2.3)),
    )


@generates("L2_NORMALIZATION", NUMERIC, exact_floats=False)
def l2_normalization(d):
    x = d.data(d.shape()[:-1] + [d.pick(d.channels(), d.between(2, 300))], d.grid())
    d.emit([x], Grid(1 / 128, lowest(d) + 128) if d.quantized else None, options("L2Norm"))


@generates("MEAN", NUMERIC, exact_floats=False)
@generates("SUM", ("uint8", "float32"), exact_floats=False)  # The reference reads int8 as uint8.
@generates("REDUCE_MAX", NUMERIC)
def reduction(d):
    shape, axes = d.image(), [1, 2]
    if d.chance(0.7):
        shape = d.shape(1, 5)
        axes = [d.axis(len(shape)) for _ in range(d.between(1, 3))]  # They may repeat.
    grid = result = d.grid()
    if d.operator != "REDUCE_MAX" and d.chance(0.8):
        count = math.prod(shape[axis] for axis in {axis % len(shape) for axis in axes})
        result = d.result_grid(d.magnitude(grid) * count ** (0.75 if d.operator == "SUM" else -0.1))
    d.emit([d.data(shape, grid), d.integers(axes)], result, options("Reducer", keepDims=d.chance()))


@generates("ARG_MAX", ANY)
def arg_max(d):
    shape, dtype = d.shape(), d.pick("int32", "int64")
    values = d.values(shape)
    x = d.input(values // 32 if d.nice and d.kind != "float32" else values, d.grid())
    settings = options("ArgMax", outputType=getattr(TensorType, dtype.upper()))
    d.emit([x, d.integers(d.pick([d.axis(len(shape))], -1))], settings=settings, dtype=dtype)


@generates("CAST", ANY)
def cast(d):
    dtype, values = d.pick(*(kind for kind in ANY if kind != d.kind)), d.values(d.shape())
    if d.kind == "float32":  # C++ leaves the conversion of a float out of range undefined.
        values = np.clip(values * 20, 0 if dtype == "uint8" else -127, 127)
    d.emit([d.input(values)], dtype=dtype)


@generates("QUANTIZE", NUMERIC)
def quantize(d):
    dtype = d.pick(*QUANTIZED)
    x = d.data(d.shape(), d.grid())
    d.emit([x], d.grid(0.25 if d.nice and not d.quantized else 0.05, dtype), dtype=dtype)


@generates("DEQUANTIZE", QUANTIZED)
def dequantize(d):
    d.emit([d.data(d.shape(), d.grid())], dtype="float32")


@generates("FAKE_QUANT", ("float32",))
def fake_quant(d):
    bits = d.pick(8, 8, 4, 16, d.between(2, 16))
    low = d.pick(0, -2, d.rng.uniform(-4, 0.5))
    high = low + (0.25 * (2**bits - 1) if d.nice else d.rng.uniform(1, 8))
    d.emit([d.data(d.shape())], settings=options("FakeQuant", min=low, max=high, numBits=bits))
