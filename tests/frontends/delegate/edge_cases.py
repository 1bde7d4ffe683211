"""Long axes, rarer options and extreme values, each of which takes a path of its own through the lowering.

A name such as MEAN.long is a variant of that operator.
"""

import numpy as np
from ai_edge_litert.schema_py_generated import Padding, TensorType
from arithmetic_cases import broadcast_shapes, lowest
from draw import ANY, NUMERIC, QUANTIZED, generates
from model_builder import Grid, options
from movement_cases import move


def operator_of(d):
    d.operator = d.operator.split(".")[0]
    return d.operator


def long_shape(d):
    """Its middle axis is reduced in stages."""
    return [d.pick(1, 1, 3), d.pick(513, 1024, d.between(600, 5000)), d.pick(1, 1, 2, 16, 17)]


@generates("MEAN.long", NUMERIC, exact_floats=False)
@generates("SUM.long", ("int32", "float32"), exact_floats=False)
@generates("REDUCE_MIN.long", ANY)
def long_reduction(d):
    grid = d.grid()
    result = grid if operator_of(d) == "REDUCE_MIN" else d.result_grid(d.magnitude(grid) / 2)
    values = d.values(long_shape(d))
    values = np.abs(values) if d.kind == "float32" else values  # A sum that cancels has no relative bound.
    d.emit([d.input(values, grid), d.integers([1])], result, options("Reducer"))


@generates("ARG_MAX.long ARG_MIN.long", NUMERIC)
def long_arg_extreme(d):
    dtype = d.pick("int32", "int64")
    name = "ArgMax" if operator_of(d) == "ARG_MAX" else "ArgMin"
    settings = options(name, outputType=getattr(TensorType, dtype.upper()))
    d.emit([d.data(long_shape(d), d.grid()), d.integers([1])], settings=settings, dtype=dtype)


@generates("AVERAGE_POOL_2D.whole", NUMERIC, exact_floats=False)
@generates("MAX_POOL_2D.whole", ("int8",))
def whole_image(d):
    operator_of(d)
    height, width, grid = d.between(20, 40), d.between(26, 40), d.grid()
    fields = {"padding": Padding.VALID, "strideH": 1, "strideW": 1, "fusedActivationFunction": d.activation()}
    x = d.data([d.batch(), height, width, d.channels()], grid)
    d.emit([x], grid, options("Pool2D", filterHeight=height, filterWidth=width, **fields))


@generates("CONV_2D.pruned DEPTHWISE_CONV_2D.pruned FULLY_CONNECTED.pruned", ("int8",))
@generates("CONV_2D.pruned DEPTHWISE_CONV_2D.pruned", ("hybrid",), exact_floats=False)
def pruned_filters(d):
    """Converters give a filter of zeros the scale 0."""
    operator, filters, x_grid = operator_of(d), d.between(3, 20), d.grid()
    is_kept = np.arange(filters) % 3 != d.between(0, 2)
    window = {"padding": Padding.SAME, "strideH": 1, "strideW": 1}
    shape, axis, settings = {
        "CONV_2D": ([filters, 3, 3, filters], 0, options("Conv2D", **window)),
        "DEPTHWISE_CONV_2D": ([1, 3, 3, filters], 3, options("DepthwiseConv2D", depthMultiplier=1, **window)),
        "FULLY_CONNECTED": ([filters, filters], 0, options("FullyConnected")),
    }[operator]
    weights = np.maximum(d.values(shape, np.int8), -127)
    np.moveaxis(weights, axis, 0)[~is_kept] = 0
    scales = np.float32(d.scale(0.002)) * is_kept
    bias = d.values(filters, np.int32) * is_kept if d.quantized else d.values(filters)
    inputs = [
        d.data([1, 5, 4, filters], x_grid),
        d.constant(weights, Grid(scales, axis=axis)),
        d.constant(bias, x_grid and Grid(scales * x_grid.scale)),
    ]
    d.emit(inputs, d.result_grid(2), settings)


@generates("SOFTMAX.long", NUMERIC, exact_floats=False)
def long_softmax(d):
    operator_of(d)
    x = d.data([d.pick(1, 2, 5), d.between(1000, 5000)], d.grid(d.pick(0.25, 1, 30)))
    d.emit([x], Grid(1 / 256, lowest(d)) if d.quantized else None, options("Softmax", beta=1))


@generates("RESIZE_BILINEAR.steep", NUMERIC)
def steep_resize(d):
    """From one pixel, to the same size, or to many times the size."""
    operator_of(d)
    size, grid, align = d.pick([1, 1], [2, 3], [5, 4]), d.grid(), d.chance()
    wanted = d.pick(size, [n * d.between(8, 12) + 1 for n in size], [33, 33])
    settings = options("ResizeBilinear", alignCorners=align, halfPixelCenters=not align and d.chance())
    d.emit([d.data([d.batch(), *size, d.channels()], grid), d.integers(wanted)], grid, settings)


@generates("ADD.extreme MUL.extreme DIV.extreme FLOOR_DIV.extreme", ("float32",))
def extreme_floats(d):
    """Results overflow, and quotients lie next to integers."""
    levels = [0.1, 0.3, 0.9, 1, 3, 7.7]
    if operator_of(d) != "FLOOR_DIV":
        levels += [3e37, 3e38, np.inf]
    a, b = (np.float32(d.rng.choice(levels, s) * d.rng.choice([-1, 1], s)) for s in broadcast_shapes(d))
    b = np.clip(b, -1e30, 1e30) if d.operator == "DIV" else b  # No quotient is denormal.
    name = "FloorDiv" if d.operator == "FLOOR_DIV" else d.operator.title()
    d.emit([d.input(np.asarray(a)), d.input(np.asarray(b))], settings=options(name))


@generates("SQUARE", ("float32",))
@generates("EXP", ("float32",), exact_floats=False)
def float_function(d):
    d.emit([d.data(d.shape())])


@generates("CAST.wide", ("int8", "int32"))
def wide_cast(d):
    operator_of(d)
    if d.chance():
        d.emit([d.data(d.shape())], dtype="int64")
    else:
        d.emit([d.input(d.rng.integers(-(2**40), 2**40, d.shape()))])


@generates("DEQUANTIZE.channels", QUANTIZED)
def dequantize_by_channel(d):
    operator_of(d)
    shape = d.shape(2)
    axis = d.between(0, len(shape) - 1)
    grid = Grid(np.array([d.scale(0.03) for _ in range(shape[axis])]), d.grid().zero_point, axis)
    d.emit([d.data(shape, grid)], dtype="float32")


@generates("DEQUANTIZE.pruned", ("int8",))
def dequantize_pruned_weights(d):
    operator_of(d)
    is_kept = np.arange(d.between(3, 9)) % 3 != 1
    weights = d.values([len(is_kept), d.channels()]) * is_kept[:, None]
    real = d.apply("DEQUANTIZE", [d.constant(weights, Grid(d.scale(0.03) * is_kept))], [d.tensor("float32")])
    d.apply("ADD", [real, d.input(d.values(weights.shape, "float32"))], [d.tensor("float32")], options("Add"))


@generates("GATHER.wide GATHER_ND.wide", ("int8", "float32"))
def wide_indices(d):
    shape, grid = d.shape(2), d.grid()
    indices = d.rng.integers(0, min(shape[:2]), [d.between(1, 9), 2])
    settings = options("Gather", axis=1) if operator_of(d) == "GATHER" else None
    d.emit([d.data(shape, grid), d.operand(indices)], grid, settings)


@generates("PADV2.variable", ("int8", "int32"))
def variable_padding(d):
    operator_of(d)
    shape, grid = d.shape(), d.grid()
    margins = d.integers([[d.between(0, 2), d.between(0, 2)] for _ in shape])
    d.emit([d.data(shape, grid), margins, d.data([1], grid)], grid)


@generates("STRIDED_SLICE.offset", ("int8",))
def slice_by_offset(d):
    operator_of(d)
    shape = d.shape()
    begin = [d.between(0, n - 1) for n in shape]
    lengths = [d.between(1, n - first) for n, first in zip(shape, begin, strict=True)]
    move(
        d, shape, begin, lengths, [d.pick(1, 2) for _ in shape], settings=options("StridedSlice", offset=True)
    )


@generates("SPACE_TO_DEPTH", ("int8", "float32"))
def space_to_depth(d):
    block = d.between(2, 4)
    shape = [d.batch(), block * d.between(1, 5), block * d.between(1, 5), d.channels()]
    move(d, shape, settings=options("SpaceToDepth", blockSize=block))
