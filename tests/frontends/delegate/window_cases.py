"""Convolutions, matrix products, pools and resizes."""

import math

import numpy as np
from ai_edge_litert.schema_py_generated import Padding
from draw import NUMERIC, generates
from model_builder import Grid, options


def weights(d, shape, depth, axis, per_channel):
    """Returns constant weights for sums of `depth` products, their grid, and their real magnitude."""
    if d.kind == "float32":
        return d.constant(d.values(shape) / np.float32(2 * math.sqrt(depth))), None, 1
    around = 1 / (74 * math.sqrt(depth))
    if d.kind == "uint8":
        values, grid = (
            d.values(shape),
            Grid(d.scale(around), d.pick(128, d.between(120, 136), d.between(90, 170), d.between(0, 255))),
        )
    else:
        values = np.maximum(d.values(shape, np.int8), -127)
        scales = np.array([d.scale(around) for _ in range(shape[axis])])
        grid = Grid(scales, axis=axis) if per_channel else Grid(scales[0])
    if d.nice and d.quantized:  # Small sums are shifted less, and so tie more often.
        values = np.clip(d.rng.integers(-2, 3, shape) + grid.zero_point, -127 * (d.kind == "int8"), 255)
        return d.constant(values.astype(d.dtype), grid), grid, 1.4 * float(np.mean(grid.scale))
    return d.constant(values, grid), grid, d.magnitude(grid) if d.quantized else 1


def product(d, x_shape, w_shape, depth, axis=0, per_channel=None, needs_bias=False):
    """Returns the input, the weights, the bias or None, and the result's grid."""
    x_grid = d.grid()
    x = d.data(x_shape, x_grid)
    w, w_grid, w_magnitude = weights(
        d, w_shape, depth, axis, d.chance(0.7) if per_channel is None else per_channel
    )
    # Zero points off the middle make sums grow faster than the root of their length.
    magnitude = d.magnitude(x_grid) * w_magnitude * depth ** (0.7 if d.kind == "uint8" else 0.5)
    if not needs_bias and d.chance(0.25):
        bias = None
    elif d.quantized:
        scale = np.float32(x_grid.scale) * np.float32(w_grid.scale)
        bias = d.constant(
            (d.rng.normal(0, magnitude / 2, w_shape[axis]) / scale).astype(np.int32), Grid(scale)
        )
    else:
        bias = d.constant(d.values(w_shape[axis]))
    return x, w, bias, d.result_grid(magnitude)


def window(d, dilated):
    """Returns an image's height and width, a filter's, and the options that slide one over the other."""
    side = d.pick(1, 1, 3, 3, 2, 5)
    taps = [side, side] if d.chance(0.7) else [d.between(1, 4), d.between(1, 7)]
    strides = d.pick([1, 1], [1, 1], [2, 2], [d.between(1, 4), d.between(1, 4)])
    dilations = [d.between(1, 3), d.between(1, 4)] if dilated and d.chance(0.3) else [1, 1]
    padding = d.pick(Padding.SAME, Padding.VALID)
    least = [
        (t - 1) * step + 1 if padding == Padding.VALID else 1 for t, step in zip(taps, dilations, strict=True)
    ]
    fields = {"padding": padding, "strideH": strides[0], "strideW": strides[1]}
    fields["fusedActivationFunction"] = d.activation()
    if dilated:
        fields |= {"dilationHFactor": dilations[0], "dilationWFactor": dilations[1]}
    return [size + d.between(0, 12) for size in least], taps, fields


@generates("CONV_2D", (*NUMERIC, "hybrid"), exact_floats=False)
def conv_2d(d):
    size, taps, fields = window(d, dilated=True)
    # LiteRT's hybrid convolution with one scale knows no groups.
    groups = 1 if d.kind == "hybrid" else d.pick(1, 1, 1, 2, 3)
    inputs, outputs = d.channels(), d.channels() * groups
    x_shape, w_shape = [d.batch(), *size, inputs * groups], [outputs, *taps, inputs]
    x, w, bias, grid = product(d, x_shape, w_shape, math.prod(taps) * inputs, needs_bias=True)
    d.emit([x, w, bias], grid, options("Conv2D", **fields))


@generates("DEPTHWISE_CONV_2D", (*NUMERIC, "hybrid"), exact_floats=False)
def depthwise_conv_2d(d):
    size, taps, fields = window(d, dilated=True)
    channels, multiplier = d.channels(), d.pick(1, 1, 1, 2, 3, 8)
    x_shape, w_shape = [d.batch(), *size, channels], [1, *taps, channels * multiplier]
    per_channel = d.kind == "hybrid" or None
    x, w, bias, grid = product(d, x_shape, w_shape, math.prod(taps), 3, per_channel, needs_bias=True)
    d.emit([x, w, bias], grid, options("DepthwiseConv2D", depthMultiplier=multiplier, **fields))


@generates("TRANSPOSE_CONV", NUMERIC, exact_floats=False)
def transpose_conv(d):
    size, taps, fields = window(d, dilated=False)
    # The input has the size that a convolution of the output would have.
    spans = [n - (t - 1) * (fields["padding"] == Padding.VALID) for n, t in zip(size, taps, strict=True)]
    batch, inputs, outputs = d.batch(), d.channels(), d.channels()
    x_shape = [batch, -(-spans[0] // fields["strideH"]), -(-spans[1] // fields["strideW"]), inputs]
    x, w, bias, grid = product(d, x_shape, [outputs, *taps, inputs], math.prod(taps) * inputs)
    operands = [d.integers([batch, *size, outputs]), w, x] + [bias] * (bias is not None)
    d.emit(operands, grid, options("TransposeConv", **fields))


@generates("FULLY_CONNECTED", (*NUMERIC, "hybrid"), exact_floats=False)
def fully_connected(d):
    depth, units = (d.pick(d.channels(), d.between(1, 300)) for _ in range(2))
    keep_dims = d.chance()
    x_shape = d.shape(1, 3)[:-1] + [depth]
    if not keep_dims and d.chance():  # Rows need not be the input's last axis.
        x_shape, depth = [d.batch(), 2, 3, depth], 6 * depth
    x, w, bias, grid = product(d, x_shape, [units, depth], depth)
    fields = {"keepNumDims": keep_dims, "asymmetricQuantizeInputs": d.kind == "hybrid" and d.chance()}
    d.emit([x, w, bias], grid, options("FullyConnected", fusedActivationFunction=d.activation(), **fields))


@generates("BATCH_MATMUL", ("int8", "float32", "hybrid"), exact_floats=False)
def batch_matmul(d):
    rows, depth, columns = d.channels(), d.pick(d.channels(), d.between(1, 200)), d.channels()
    # With several batch axes, LiteRT's hybrid kernel mixes up the scales of the rows.
    batches = [d.between(1, 3) for _ in range(d.between(0, 1 if d.kind == "hybrid" else 3))]
    left, right = ([d.pick(1, n, n) for n in batches[d.pick(0, 0, 1, 3) :]] for _ in range(2))
    adjoint_x, adjoint_y = d.chance(0.3), d.chance()
    x_grid, y_grid = d.grid(), d.grid()
    x = d.data(left + ([depth, rows] if adjoint_x else [rows, depth]), x_grid)
    y_shape = right + ([columns, depth] if adjoint_y else [depth, columns])
    if d.kind == "hybrid":
        y = weights(d, y_shape, depth, 0, per_channel=False)[0]
    else:
        y = d.operand(d.values(y_shape), y_grid)
    grid = d.result_grid(d.magnitude(x_grid) * d.magnitude(y_grid) * depth ** d.pick(0.5, 0.75))
    asymmetric = d.kind == "hybrid" and d.chance()
    d.emit(
        [x, y],
        grid,
        options("BatchMatMul", adjX=adjoint_x, adjY=adjoint_y, asymmetricQuantizeInputs=asymmetric),
    )


@generates("AVERAGE_POOL_2D MAX_POOL_2D", NUMERIC)
def pool(d):
    size, taps, fields = window(d, dilated=False)
    if d.chance(0.2):
        taps, fields["padding"] = size, Padding.VALID
    grid = d.grid()
    x = d.data([d.batch(), *size, d.channels()], grid)
    d.emit([x], grid, options("Pool2D", filterHeight=taps[0], filterWidth=taps[1], **fields))


@generates("RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR", NUMERIC)
def resize(d):
    shape, grid = d.image(), d.grid()
    size = [d.pick(2 * n, 4 * n - 3, d.between(1, 30), d.between(1, 30)) for n in shape[1:3]]
    bilinear = d.operator == "RESIZE_BILINEAR"
    align = d.chance(0.4)
    half = d.chance() and not (align and bilinear)
    name = "ResizeBilinear" if bilinear else "ResizeNearestNeighbor"
    d.emit(
        [d.data(shape, grid), d.integers(size)],
        grid,
        options(name, alignCorners=align, halfPixelCenters=half),
    )
