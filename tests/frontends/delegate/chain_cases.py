"""Random graphs of exact operators, which the compiler fuses in ways that one operator never shows."""

import math

import numpy as np
from ai_edge_litert.schema_py_generated import MirrorPadMode, Padding, TensorType
from draw import NUMERIC, generates
from model_builder import options

MOST_ELEMENTS = 20000


class Chain:
    """Each step takes a tensor of four axes and its shape, and returns another. All share one grid."""

    def __init__(self, d):
        self.d, self.grid = d, d.grid()
        self.made = []

    def apply(self, operator, inputs, settings=None):
        return self.d.apply(operator, inputs, [self.d.tensor(self.d.dtype, self.grid)], settings)

    def like(self, shape):
        """An earlier tensor of that shape, or a new operand."""
        earlier = [tensor for tensor, own in self.made if own == shape]
        if earlier and self.d.chance(0.7):
            return self.d.pick(*earlier)
        return self.d.operand(self.d.values(shape), self.grid)

    def binary(self, x, shape):
        other = self.d.pick(shape, [self.d.pick(1, n) for n in shape])
        operator = self.d.pick("ADD", "SUB", "MAXIMUM")
        return self.apply(operator, [x, self.like(other)]), shape

    def function(self, x, shape):
        return self.apply("LEAKY_RELU", [x], options("LeakyRelu", alpha=-0.75)), shape

    def reshape(self, x, shape):
        shape = self.d.rng.permutation(shape).tolist()
        return self.apply("RESHAPE", [x, self.d.integers(shape)]), shape

    def transpose(self, x, shape):
        order = self.d.rng.permutation(4)
        return self.apply("TRANSPOSE", [x, self.d.integers(order)]), [shape[axis] for axis in order]

    def slice(self, x, shape):
        begin = [self.d.pick(0, 0, n // 3) for n in shape]
        strides = [self.d.pick(1, 1, 2) for _ in shape]
        inputs = [x, *map(self.d.integers, (begin, shape, strides))]
        size = [-((first - n) // step) for n, first, step in zip(shape, begin, strides, strict=True)]
        return self.apply("STRIDED_SLICE", inputs, options("StridedSlice")), size

    def pad(self, x, shape):
        margins = [[self.d.pick(0, 0, 1, min(n, 4)) for _ in range(2)] for n in shape]
        settings = self.d.pick(None, options("MirrorPad", mode=MirrorPadMode.SYMMETRIC))
        y = self.apply("MIRROR_PAD" if settings else "PAD", [x, self.d.integers(margins)], settings)
        return y, [n + sum(both) for n, both in zip(shape, margins, strict=True)]

    def concatenate(self, x, shape):
        axis = self.d.pick(1, 2, 3, 3)
        y = self.apply("CONCATENATION", [self.like(shape), x], options("Concatenation", axis=axis))
        return y, [n * (1 + (i == axis)) for i, n in enumerate(shape)]

    def reduce(self, x, shape):
        axis = self.d.pick(1, 2, 3, 3)
        operator = self.d.pick("MEAN", "REDUCE_MAX") if self.d.quantized else "REDUCE_MAX"
        y = self.apply(operator, [x, self.d.integers([axis])], options("Reducer", keepDims=True))
        return (
            (self.apply("SUB", [x, y]), shape)
            if self.d.chance()
            else (y, [*shape[:axis], 1, *shape[axis + 1 :]])
        )

    def pool(self, x, shape):
        settings = options(
            "Pool2D", padding=Padding.SAME, strideH=2, strideW=1, filterHeight=3, filterWidth=2
        )
        y = self.apply(self.d.pick("AVERAGE_POOL_2D", "MAX_POOL_2D"), [x], settings)
        return y, [shape[0], (shape[1] + 1) // 2, *shape[2:]]

    def resize(self, x, shape):
        size, name = (
            [self.d.between(1, 12), self.d.between(1, 12)],
            self.d.pick("Bilinear", "NearestNeighbor"),
        )
        operator = "RESIZE_BILINEAR" if name == "Bilinear" else "RESIZE_NEAREST_NEIGHBOR"
        y = self.apply(operator, [x, self.d.integers(size)], options("Resize" + name, halfPixelCenters=True))
        return y, [shape[0], *size, shape[3]]


@generates("CHAIN", NUMERIC)
def chain(d):
    c, shape = Chain(d), d.image()
    x = d.data(shape, c.grid)
    steps = [
        c.binary,
        c.function,
        c.reshape,
        c.transpose,
        c.slice,
        c.pad,
        c.concatenate,
        c.reduce,
        c.pool,
        c.resize,
    ]
    for _ in range(d.between(3, 8)):
        c.made.append((x, shape))
        x, shape = (c.slice if math.prod(shape) > MOST_ELEMENTS else d.pick(*steps))(x, shape)
    if d.chance(0.3):
        settings = options("ArgMax", outputType=TensorType.INT64)
        d.apply("ARG_MAX", [x, d.integers(d.pick(1, 3, 3))], [d.tensor(np.int64)], settings)


@generates("CHAIN.loops", ("float32",))
def nested_loops(d):
    """Were the pool fused into the reduction, lavapipe would cut their loops short."""
    window = options("Pool2D", padding=Padding.SAME, strideH=1, strideW=1, filterHeight=21, filterWidth=21)
    pooled = d.apply("AVERAGE_POOL_2D", [d.data([1, 22, 22, 4])], [d.tensor(d.dtype)], window)
    d.apply("REDUCE_MAX", [pooled, d.integers([1, 2])], [d.tensor(d.dtype)], options("Reducer"))


@generates("CHAIN.bytes", ("int8", "uint8"))
def function_of_a_byte(d):
    """Such a chain becomes one table, unless a tensor within it is needed too."""
    grid = d.grid()
    made = [d.data(d.shape(), grid)]
    for _ in range(d.between(2, 5)):
        if d.chance(0.3):
            real = d.apply("DEQUANTIZE", made[-1:], [d.tensor(np.float32)])
            operator, inputs = "QUANTIZE", [d.apply("HARD_SWISH", [real], [d.tensor(np.float32)])]
        else:
            scalar = d.constant(d.values(d.pick([], [1])), d.grid(0.01))
            operator, inputs = d.pick("ADD", "SUB", "MUL"), [made[-1], d.pick(scalar, scalar, *made)]
        made.append(d.apply(operator, inputs, [d.tensor(d.dtype, d.result_grid(2 * d.magnitude(grid)))]))
