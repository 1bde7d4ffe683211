"""The seeded choices from which a one-operator model is made, and the table of generators."""

import math

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from model_builder import Grid, ModelBuilder

# A kind is the type of the activations. "hybrid" is float32 with int8 weights.
QUANTIZED = ("int8", "uint8")
NUMERIC = (*QUANTIZED, "float32")
ANY = (*NUMERIC, "int32")

# Float sums and transcendental functions may be off by this share of max(1, the largest reference output).
FLOAT_TOLERANCE = 1e-5

# From (operator, kind) to (function of a Draw, tolerance).
GENERATORS = {}


def generates(operators, kinds, exact_floats=True):
    def register(function):
        for operator in operators.split():
            for kind in kinds:
                inexact = kind in ("float32", "hybrid") and not exact_floats
                GENERATORS[operator, kind] = function, FLOAT_TOLERANCE if inexact else 0
        return function

    return register


class Draw(ModelBuilder):
    def __init__(self, operator, kind, rng):
        super().__init__()
        self.operator, self.kind, self.rng = operator, kind, rng
        self.dtype = np.dtype("float32" if kind == "hybrid" else kind)
        self.quantized = kind in QUANTIZED
        # Powers of two put many results exactly between two steps, where the roundings differ.
        # Hybrid operators may round a tie either way, as docs/litert-operators.md says.
        self.nice = self.chance(0.35) and kind != "hybrid"

    def chance(self, probability=0.5):
        return bool(self.rng.random() < probability)

    def between(self, low, high):
        return int(self.rng.integers(low, high, endpoint=True))

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def batch(self):
        return self.pick(1, 1, 2, 3)

    def channels(self):
        return self.pick(1, 2, 3, 4, 5, 7, 8, 12, 13, 16, 17, 24, 31, 32, 33, 40, 65)

    def shape(self, low_rank=1, high_rank=4):
        rank = self.between(low_rank, high_rank)
        return [self.pick(1, 2, 3, 4, 5, 7, 9) for _ in range(rank - 1)] + [self.channels()] * (rank > 0)

    def image(self):
        return [self.batch(), self.between(1, 13), self.between(1, 13), self.channels()]

    def axis(self, rank):
        return self.between(-rank, rank - 1)

    def activation(self):
        names = schema.ActivationFunctionType
        return self.pick(names.NONE, names.NONE, names.NONE, names.RELU, names.RELU6, names.RELU_N1_TO_1)

    def scale(self, around):
        scale = around * 2 ** self.rng.uniform(-1, 1)
        return float(np.float32(2 ** round(math.log2(scale)) if self.nice else scale))

    def grid(self, around=0.03, dtype=None):
        """A grid for 8-bit activations, and None for others."""
        dtype = np.dtype(dtype or self.dtype)
        if dtype.itemsize > 1:
            return None
        level = self.pick(0, 128, self.between(96, 160), self.between(96, 160), self.between(0, 255))
        level = 255 if self.chance(0.04) else level
        return Grid(self.scale(around), level + int(np.iinfo(dtype).min))

    def result_grid(self, magnitude):
        """A grid on which results of about this real magnitude seldom saturate."""
        if not self.quantized:
            return None
        level = self.pick(0, 128, self.between(64, 192), self.between(64, 192))
        return Grid(self.scale(magnitude / 48), level + int(np.iinfo(self.dtype).min))

    def magnitude(self, grid):
        """The root mean square of the real values that `values` gives on this grid."""
        if not grid:
            return 1
        return float(np.mean(grid.scale)) * math.hypot(74, np.iinfo(self.dtype).min + 128 - grid.zero_point)

    def values(self, shape, dtype=None):
        dtype = np.dtype(dtype or self.dtype)
        if dtype.kind == "f":
            values = self.rng.normal(0, 2, shape)
            return np.asarray(np.round(values * 8) / 8 if self.nice else values, dtype)
        low, high = (-1000, 1000) if dtype.itemsize > 1 else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        return self.rng.integers(low, high, shape, dtype, endpoint=True)

    def data(self, shape, grid=None):
        return self.input(self.values(shape), grid)

    def operand(self, values, grid=None):
        """An input or a constant."""
        return self.pick(self.input, self.constant)(values, grid)

    def emit(self, inputs, grid=None, settings=None, dtype=None, count=1):
        outputs = [self.tensor(dtype or self.dtype, grid) for _ in range(count)]
        self.apply(self.operator, inputs, outputs, settings)
