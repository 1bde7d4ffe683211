"""Operators that move elements."""

import math

import numpy as np
from ai_edge_litert.schema_py_generated import MirrorPadMode
from draw import ANY, NUMERIC, generates
from model_builder import options


def move(d, shape, *integers, settings=None, count=1):
    """Emits the operator on one input and constant integer operands."""
    grid = d.grid()
    d.emit([d.data(shape, grid), *map(d.integers, integers)], grid, settings, count=count)


def with_size(shape, axis, size):
    shape = list(shape)
    shape[axis] = size
    return shape


def several(d, shapes, grids):
    first = d.data(shapes[0], grids[0])
    return [first] + [d.operand(d.values(s), grid) for s, grid in zip(shapes[1:], grids[1:], strict=True)]


@generates("CONCATENATION", ANY)
def concatenation(d):
    shape, grid = d.shape(), d.grid()
    axis = d.pick(-1, d.axis(len(shape)))
    shapes = [with_size(shape, axis, d.pick(1, 2, 3, 4, 5, 8, 17)) for _ in range(d.pick(1, 2, 2, 3, 6))]
    grids = [d.pick(grid, d.grid()) if d.kind == "uint8" else grid for _ in shapes]  # Only uint8 rescales.
    d.emit(several(d, shapes, grids), grid, options("Concatenation", axis=axis))


@generates("PACK", ANY)
def pack(d):
    shape, grid, count = d.shape(0, 3), d.grid(), d.pick(1, 2, 3, 6)
    settings = options("Pack", valuesCount=count, axis=d.axis(len(shape) + 1))
    d.emit(several(d, [shape] * count, [grid] * count), grid, settings)


@generates("UNPACK", ANY)
def unpack(d):
    shape, count = d.shape(), d.pick(1, 2, 3, 6)
    axis = d.axis(len(shape))
    move(d, with_size(shape, axis, count), settings=options("Unpack", num=count, axis=axis), count=count)


@generates("SPLIT", ANY)
def split(d):
    shape, grid, count = d.shape(), d.grid(), d.between(1, 5)
    axis = d.axis(len(shape))
    x = d.data(with_size(shape, axis, count * d.between(1, 9)), grid)
    d.emit([d.integers(axis), x], grid, options("Split", numSplits=count), count=count)


@generates("SPLIT_V", ANY)
def split_v(d):
    shape, sizes = d.shape(), [d.between(1, 9) for _ in range(d.between(1, 5))]
    axis, count = d.axis(len(shape)), len(sizes)
    given = with_size(sizes, d.axis(count), -1) if d.chance() else sizes
    move(
        d,
        with_size(shape, axis, sum(sizes)),
        given,
        axis,
        settings=options("SplitV", numSplits=count),
        count=count,
    )


@generates("PAD PADV2", NUMERIC)
def pad(d):
    shape, grid = d.shape(1, 5), d.grid()
    inputs = [d.data(shape, grid), d.integers([[d.pick(0, 0, 1, 2, 5) for _ in range(2)] for _ in shape])]
    if d.operator == "PADV2":
        inputs.append(d.constant(d.values(d.pick([], [1])), grid))
    d.emit(inputs, grid)


@generates("MIRROR_PAD", NUMERIC)
def mirror_pad(d):
    shape, mode = d.shape(), d.pick(MirrorPadMode.REFLECT, MirrorPadMode.SYMMETRIC)
    widths = [[d.between(0, n - (mode == MirrorPadMode.REFLECT)) for _ in range(2)] for n in shape]
    move(d, shape, widths, settings=options("MirrorPad", mode=mode))


@generates("RESHAPE", ANY)
def reshape(d):
    shape = d.shape()
    sizes, cut = d.rng.permutation(shape).tolist(), d.between(0, len(shape))
    sizes = [math.prod(sizes[:cut]), *sizes[cut:]]
    sizes = with_size(sizes, d.axis(len(sizes)), -1) if d.chance() else sizes
    if d.chance(0.7):
        move(d, shape, sizes)
    else:
        move(d, shape, settings=options("Reshape", newShape=sizes))


@generates("SQUEEZE", ANY)
def squeeze(d):
    shape = d.shape()
    axis = d.between(0, len(shape))
    shape.insert(axis, 1)
    move(d, shape, settings=options("Squeeze", squeezeDims=d.pick([], [axis], [axis - len(shape)])))


@generates("EXPAND_DIMS", ANY)
def expand_dims(d):
    shape = d.shape()
    move(d, shape, d.axis(len(shape) + 1))


@generates("TRANSPOSE", ANY)
def transpose(d):
    shape = d.shape(2, 5)
    move(d, shape, d.rng.permutation(len(shape)))


@generates("DEPTH_TO_SPACE", NUMERIC)
def depth_to_space(d):
    block = d.between(2, 4)
    shape = with_size(d.image(), 3, block * block * d.pick(1, 2, 3, 4, 5, 8))
    move(d, shape, settings=options("DepthToSpace", blockSize=block))


@generates("TILE", ANY)
def tile(d):
    shape = d.shape()
    move(d, shape, [d.pick(1, 1, 2, 3) for _ in shape])


@generates("SLICE", ANY)
def slice_(d):
    shape = d.shape(1, 5)
    begin = [d.pick(0, d.between(0, n - 1)) for n in shape]
    move(d, shape, begin, [d.pick(-1, d.between(1, n - b)) for n, b in zip(shape, begin, strict=True)])


@generates("STRIDED_SLICE", ANY)
def strided_slice(d):
    shape = d.shape(1, 4)
    rows, masks = (
        [],
        dict.fromkeys(["beginMask", "endMask", "shrinkAxisMask", "ellipsisMask", "newAxisMask"], 0),
    )

    def add(row, **flags):
        for name, flag in flags.items():
            masks[name] |= flag << len(rows)
        rows.append(row)

    ellipsis, new_axis = (d.between(0, len(shape) - 1) if d.chance(0.15) else None for _ in range(2))
    for axis, n in enumerate(shape):
        first, last = sorted([d.between(0, n - 1), d.between(0, n - 1)])
        if axis == new_axis:
            add([0, 0, 1], newAxisMask=True)
        if axis == ellipsis:
            add([0, 0, 1], ellipsisMask=True)
        elif d.chance(0.15):
            add([first - d.pick(0, n), first + 1, 1], shrinkAxisMask=True)
        elif d.chance(0.7):
            row = [first - d.pick(0, n), d.pick(last + 1, n + 5), d.pick(1, 1, 2, 3)]
            add(row, beginMask=d.chance(0.3), endMask=d.chance(0.3))
        else:
            add(
                [last - d.pick(0, n), first - 1 - n, -d.between(1, 3)],
                beginMask=d.chance(0.3),
                endMask=d.chance(0.3),
            )
    move(d, shape, *zip(*rows, strict=True), settings=options("StridedSlice", **masks))


def gather_operands(d, shape, grid, indices):
    if d.chance(0.3):
        return [d.constant(d.values(shape), grid), d.input(indices.astype(np.int32))]
    return [d.data(shape, grid), d.operand(indices.astype(np.int32))]


@generates("GATHER", ANY)
def gather(d):
    shape, grid = d.shape(), d.grid()
    axis = d.between(0, len(shape) - 1)
    batch_dims = d.pick(0, 0, d.between(0, axis))
    indices = d.rng.integers(
        0, shape[axis], shape[:batch_dims] + [d.between(1, 6) for _ in range(d.between(0, 2))]
    )
    settings = options("Gather", axis=axis - d.pick(0, len(shape)), batchDims=batch_dims)
    d.emit(gather_operands(d, shape, grid, indices), grid, settings)


@generates("GATHER_ND", ANY)
def gather_nd(d):
    shape, grid = d.shape(), d.grid()
    depth = d.between(1, len(shape))
    indices = d.rng.integers(0, shape[:depth], [d.between(1, 6) for _ in range(d.between(0, 2))] + [depth])
    d.emit(gather_operands(d, shape, grid, indices), grid)
