#!/usr/bin/env python3
"""Records what TensorFlow's CPU kernels compute, for the tests of rung's scalar references.

It needs a TensorFlow compiled without fused multiply-adds, such as conda-forge's
tensorflow-base=2.19.1=cpu_py311h4c20f83_4, and refuses any other. NumPy arithmetic only chooses
inputs and attributes: every recorded output comes from TensorFlow.
"""

import sys
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import tensorflow as tf
from numpy.random import Generator
from numpy.typing import ArrayLike
from recording import (
    Array,
    Case,
    argument_parser,
    f32,
    i32,
    interleave,
    invoke,
    make_case,
    one_operator_model,
    with_neighbours,
    write_cases,
)
from tensorflow.lite.python import schema_py_generated as schema

NONFINITE = f32([np.nan, np.inf, -np.inf, 3e38, -3e38])
BOUNDS = {"qint8": (-128, 127), "qint32": (-(2**31), 2**31 - 1)}
# Around 2^24, where reading a qint32 starts to round, and up to the greatest that it can read.
LARGE_INTEGERS = [2**24 - 1, 2**24, 2**24 + 1, 2**24 + 3, 2**25 + 2, 2**25 + 6, 2**30 + 65, 2**31 - 65]


def run(op: str, inputs: dict[str, Array], attributes: dict[str, Any]) -> Array:
    """Calls a raw operation. Integer data (as opposed to parameters) is given its quantized type."""
    arguments = {**inputs, **attributes}
    for key in inputs.keys() & {"input", "rhs"}:
        if inputs[key].dtype.kind == "i":
            arguments[key] = tf.bitcast(inputs[key], tf.as_dtype("q" + inputs[key].dtype.name))
    if "Tout" in attributes:
        arguments["Tout"] = tf.as_dtype(attributes["Tout"])
    y = getattr(tf.raw_ops, op)(**arguments)
    if y.dtype.is_quantized:
        y = tf.bitcast(y, tf.as_dtype(y.dtype.name.removeprefix("q")))
    return np.asarray(y)


def record(op: str, name: str, inputs: dict[str, Array], **attributes: Any) -> Case:
    return make_case(f"{op}/{name}", op, attributes, list(inputs.values()), run(op, inputs, attributes))


def tflite_fake_quant(x: Array, low: float, high: float, bits: int) -> Array:
    options = schema.FakeQuantOptionsT()
    options.min, options.max, options.numBits = low, high, bits
    model = one_operator_model(schema, "FAKE_QUANT", x.size, options=options)
    kernels = tf.lite.experimental.OpResolverType.BUILTIN_REF
    return invoke(tf.lite.Interpreter(model_content=model, experimental_op_resolver_type=kernels), x)


def nudge(low: float, high: float, bits: int, narrow: bool = False) -> tuple[Array, Array, Array]:
    """Returns the ends and the step of FakeQuant's grid, which is moved to pass through zero."""
    first, last = f32(int(narrow)), f32(2**bits - 1)
    step = (f32(high) - f32(low)) / (last - first)
    zero = f32(np.floor(float(np.clip(first - f32(low) / step, first, last)) + 0.5))
    return (first - zero) * step, (last - zero) * step, step


def refuse_fused_build() -> None:
    """Exits unless both TensorFlow's and TFLite's kernels round a product before adding to it."""
    low, high, step = nudge(-1.3, 2.9, 8)
    levels = np.arange(256, dtype=np.float32)
    grid = levels * step + low
    x = with_neighbours(grid + step / f32(2))
    inverse = f32(255) / (f32(2.9) - f32(-1.3))
    shifted = (np.clip(x, low, high) - low) * inverse - np.round(-low * inverse)
    y = run("FakeQuantWithMinMaxArgs", {"inputs": x}, {"min": -1.3, "max": 2.9})
    if (y != np.floor(shifted + f32(0.5)) * step).any() or (
        tflite_fake_quant(grid, -1.3, 2.9, 8) != grid
    ).any():
        sys.exit(f"This build of TensorFlow {tf.__version__} fuses multiply-adds; see --help for one to use.")


def probes(rng: Generator, low: ArrayLike, high: ArrayLike, step: ArrayLike, count: int = 96) -> Array:
    """Returns `count` values, in random order, that test rounding to multiples of `step` in [low, high].

    Most are ties and their neighbours, those at half a step from zero among them; the rest are zeros,
    the ends, and random values on both sides of the ends.
    """
    a, b, unit = (float(f32(value)) for value in (low, high, step))
    levels = np.floor(rng.uniform(a / unit, b / unit, count // 4 - 2))
    ties = with_neighbours((np.append(levels, [-1, 0]) + 0.5) * unit)
    spread = rng.uniform(a - (b - a) / 4, b + (b - a) / 4, count - ties.size - 4)
    return f32(rng.permutation(np.concatenate([ties, [0.0, -0.0, a, b], spread])))


def fake_quant_probes(
    rng: Generator, low: float, high: float, bits: int = 8, narrow: bool = False, count: int = 96
) -> Array:
    if not 0 < high - low < np.inf:  # There is no grid to aim at.
        return np.append(f32(rng.normal(0, 2, max(count // 4, 16))), NONFINITE)[::-1]
    return np.append(NONFINITE, probes(rng, *nudge(low, high, bits, narrow), count - NONFINITE.size))


def quantize_and_dequantize(rng: Generator) -> Iterator[Case]:
    op = "QuantizeAndDequantize"
    for name, low, high, bits in [
        ("exact_ties", -32.0, 31.75, 8),
        ("asymmetric", -1.3, 2.9, 8),
        ("relu6", 0.0, 6.0, 8),
        ("negative", -7.7, -0.4, 5),
        ("2_bits", -1.0, 1.0, 2),
        ("16_bits", -0.37, 11.2, 16),
        ("tiny", -3e-20, 5e-20, 8),
        ("huge", -2e30, 7e29, 12),
    ]:
        x = fake_quant_probes(rng, low, high, bits)
        attributes = dict(zip(("min", "max", "scale"), nudge(low, high, bits), strict=True))
        yield make_case(f"{op}/{name}", op, attributes, [x], tflite_fake_quant(x, low, high, bits))


def fake_quant(rng: Generator) -> Iterator[Case]:
    args, variables = "FakeQuantWithMinMaxArgs", "FakeQuantWithMinMaxVars"
    yield record(args, "defaults", {"inputs": fake_quant_probes(rng, -6, 6).reshape(2, 3, 4, 4)})
    yield record(args, "rank_0", {"inputs": f32(0.7)})
    yield record(args, "empty", {"inputs": f32([]).reshape(0, 3)})
    for name, low, high, bits, narrow in [
        ("exact_ties", -32.0, 31.75, 8, False),
        ("asymmetric", -1.3, 2.9, 8, False),
        ("narrow", -0.83, 0.61, 8, True),
        ("above_zero_2_bits", 1.0, 3.0, 2, False),
        ("below_zero_narrow_5_bits", -7.7, -0.4, 5, True),
        ("16_bits", -0.37, 11.2, 16, False),
        ("zero_range", 0.0, 0.0, 8, False),
        ("equal_ends", 2.0, 2.0, 8, False),
        ("swapped_ends", 1.5, -2.5, 8, False),
        ("infinite_width", -1.0, np.inf, 8, False),
    ]:
        x = fake_quant_probes(rng, low, high, bits, narrow)  # Shared, to show where the two differ.
        inputs = {"inputs": x, "min": f32(low), "max": f32(high)}
        yield record(variables, name, inputs, num_bits=bits, narrow_range=narrow)
        if 0 < high - low < np.inf:
            yield record(args, name, {"inputs": x}, min=low, max=high, num_bits=bits, narrow_range=narrow)

    ranges = [(-1.3, 2.9), (-32.0, 31.75), (1.0, 3.0), (-7.7, -0.4), (-0.01, 0.02)]
    for name, shape, ends, bits, narrow in [
        ("rank_2", [32, 5], ranges, 8, False),
        ("rank_4_narrow", [2, 4, 5, 3], ranges[:3], 8, True),
        ("2_bits", [4, 8, 2], ranges[2:4], 2, False),
        ("16_bits", [32, 4], ranges[:4], 16, False),
        ("one_channel", [48, 1], ranges[:1], 7, True),
        ("degenerate", [21, 4], [(0.0, 0.0), (2.0, 2.0), (1.5, -2.5), ranges[0]], 8, False),
    ]:
        count = int(np.prod(shape[:-1]))
        channels = [fake_quant_probes(rng, low, high, bits, narrow, count) for low, high in ends]
        lows, highs = f32(ends).T
        inputs = {"inputs": interleave(channels, shape, len(shape) - 1), "min": lows, "max": highs}
        yield record(variables + "PerChannel", name, inputs, num_bits=bits, narrow_range=narrow)
    inputs = {"inputs": f32(rng.normal(0, 2, 5)), "min": f32(ranges)[:, 0], "max": f32(ranges)[:, 1]}
    yield record(variables + "PerChannel", "rank_1", inputs)


def ranged_case(
    rng: Generator, version: str, name: str, shape: list[int], ends: list[tuple[float, float]], **given: Any
) -> Case:
    """Records V2 or V3. `ends` has a range for each channel; if it is not given, the data spans it."""
    op = "QuantizeAndDequantize" + version
    bits, axis = given.get("num_bits", 8), given.get("axis", -1)
    range_given = given.get("range_given", version == "V3")
    signed = given.get("signed_input", True)
    first = given.get("narrow_range", False) - 2 ** (bits - 1) if signed else 0
    last = 2 ** (bits - signed) - 1
    count = int(np.prod(shape)) // len(ends)

    def channel(low: float, high: float) -> Array:
        step = max(low / first if first else 0, high / last) or 1.0
        if range_given:
            return np.append(NONFINITE, probes(rng, first * step, last * step, step, count - NONFINITE.size))
        return f32(np.clip(probes(rng, low, high, step, count), f32(low), f32(high)))

    channels = [channel(low, high) for low, high in ends]
    x = channels[0].reshape(shape) if axis < 0 else interleave(channels, shape, axis)
    lows, highs = f32(ends[0] if axis < 0 else ends).T if range_given else f32([0, 0])
    inputs = {"input": x, "input_min": f32(lows), "input_max": f32(highs)}
    if version == "V3":
        inputs["num_bits"] = i32(given.pop("num_bits", 8))
    elif range_given and axis >= 0:
        # 2.19.1 refuses this documented form by mistake, so each channel is run on its own.
        slices = [
            run(
                op,
                {key: np.take(v, c, axis if v is x else 0) for key, v in inputs.items()},
                given | {"axis": -1},
            )
            for c in range(len(ends))
        ]
        return make_case(f"{op}/{name}", op, given, list(inputs.values()), np.stack(slices, axis))
    return record(op, name, inputs, **given)


def ranged(rng: Generator) -> Iterator[Case]:
    exact, skewed, positive, zero = (-32.0, 31.75), (-1.3, 2.9), (1.0, 3.0), (0.0, 0.0)
    up = {"round_mode": "HALF_UP"}
    given, reduced = {"range_given": True}, {"range_given": False}
    rows: list[tuple[str, str, list[int], list[tuple[float, float]], dict[str, Any]]] = [
        ("V2", "defaults", [4, 24], [skewed], {}),
        ("V2", "reduced_ties_up", [64], [exact], up),
        ("V2", "reduced_unsigned", [64], [skewed], {"signed_input": False, "num_bits": 4}),
        ("V2", "reduced_first_axis", [4, 32], [exact, skewed, zero, positive], {"axis": 0}),
        (
            "V2",
            "reduced_last_axis",
            [4, 8, 3],
            [exact, skewed, (-9.0, -2.0)],
            {"axis": 2, "narrow_range": True},
        ),
        ("V2", "given_ties_to_even", [64], [exact], given | {"round_mode": "HALF_TO_EVEN"}),
        ("V2", "given_narrow_up", [96], [(-0.83, 0.61)], given | up | {"narrow_range": True}),
        ("V2", "given_25_bits_up", [64], [(-16.0, 15.0)], given | up | {"num_bits": 25}),
        ("V2", "given_zero_range", [24], [zero], given),
        ("V2", "given_middle_axis", [4, 3, 8], [exact, skewed, positive], given | up | {"axis": 1}),
        ("V3", "defaults", [96], [skewed], {}),
        ("V3", "above_zero_narrow", [64], [positive], {"narrow_range": True, "num_bits": 3}),
        ("V3", "equal_ends", [32], [(-2.0, -2.0)], {}),
        ("V3", "unsigned_1_bit", [32], [(0.0, 6.0)], {"signed_input": False, "num_bits": 1}),
        ("V3", "unsigned_62_bits", [32], [skewed], {"signed_input": False, "num_bits": 62}),
        ("V3", "signed_61_bits", [32], [skewed], {"num_bits": 61}),
        ("V3", "given_last_axis", [32, 4], [exact, skewed, zero, positive], {"axis": 1}),
        ("V3", "reduced", [64], [exact], reduced),
        ("V3", "reduced_middle_axis", [8, 2, 4], [skewed, positive], reduced | {"axis": 1, "num_bits": 16}),
    ]
    for version, name, shape, ends, attributes in rows:
        yield ranged_case(rng, version, name, shape, ends, **attributes)


def side(prefix: str, axis: int, bounds: Sequence[int]) -> dict[str, Any]:
    """Returns the three attributes that describe one quantized tensor of a Uniform operation."""
    values = {"axis": axis, "min_val": bounds[0], "max_val": bounds[1]}
    return {f"{prefix}quantization_{key}": value for key, value in values.items()}


def integers(rng: Generator, kind: str, shape: list[int], limit: int = 2**30) -> Array:
    """Returns random quantized data. Magnitudes of qint32 are spread evenly over the bit lengths."""
    size = int(np.prod(shape))
    if kind == "qint8":
        return np.append([-128, 127, 0], rng.integers(-128, 128, size))[:size].astype(np.int8).reshape(shape)
    edges = [sign * value for value in LARGE_INTEGERS if value <= limit for sign in (1, -1)]
    spread = rng.integers(-limit, limit, size) >> rng.integers(0, limit.bit_length(), size)
    return i32(np.append(i32(edges), spread)[:size]).reshape(shape)


def uniform_quantize(rng: Generator) -> Iterator[Case]:
    rows: list[tuple[str, str, list[int], int, ArrayLike, ArrayLike, tuple[int, int]]] = [
        ("exact_ties", "qint8", [96], -1, 0.25, 0, BOUNDS["qint8"]),
        ("odd_zero_point", "qint8", [8, 12], -1, 0.0371, -17, BOUNDS["qint8"]),
        ("narrow_bounds", "qint8", [64], -1, 1.7, 3, (-7, 7)),
        ("zero_point_out_of_bounds", "qint8", [64], -1, 1e-6, 200, (-127, 127)),
        ("first_axis", "qint8", [3, 32], 0, [0.5, 0.013, 7.3], [1, -128, 127], BOUNDS["qint8"]),
        ("last_axis", "qint8", [4, 6, 5], 2, [1, 0.3, 0.07, 9, 2e-4], [0, 5, -6, 70, -3], BOUNDS["qint8"]),
        ("qint32_past_2_23", "qint32", [96], -1, 1.0, 2**24 + 1, (2**22, 2**25)),
        ("qint32_large", "qint32", [64], -1, 3e-5, -12345, (-(2**30) - 1, 2**30 + 1)),
        ("qint32_middle_axis", "qint32", [4, 2, 8], 1, [0.125, 0.77], [-9, 1001], (-70000, 70000)),
    ]
    for name, kind, shape, axis, scales, zeros, bounds in rows:
        count = int(np.prod(shape)) // np.size(scales)
        channels = [
            probes(rng, (bounds[0] - zero) * scale, (bounds[1] - zero) * scale, scale, count)
            for scale, zero in zip(f32(scales).ravel(), i32(zeros).ravel(), strict=True)
        ]
        x = channels[0].reshape(shape) if axis < 0 else interleave(channels, shape, axis)
        inputs = {"input": x, "scales": f32(scales), "zero_points": i32(zeros)}
        yield record("UniformQuantize", name, inputs, Tout=kind, **side("", axis, bounds))


def uniform_dequantize(rng: Generator) -> Iterator[Case]:
    rows: list[tuple[str, Array, int, ArrayLike, ArrayLike]] = [
        ("per_tensor", integers(rng, "qint8", [67]), -1, 0.0371, -17),
        ("large_zero_point", integers(rng, "qint8", [33]), -1, 1e-6, 2**24 + 1),
        ("first_axis", integers(rng, "qint8", [3, 11]), 0, [0.5, 0.013, 7.3], [1, -128, 127]),
        ("last_axis", integers(rng, "qint8", [2, 4, 5]), 2, [1, 0.3, 0.07, 9, 2e-4], [0, 5, -6, 70, -3]),
        ("qint32_large", integers(rng, "qint32", [48], 2**31 - 65), -1, 0.3, 3),
        ("qint32_middle_axis", integers(rng, "qint32", [4, 3, 5]), 1, [1, 0.77, 3e-9], [-1, 0, 2**29 + 1]),
        ("overflow_to_infinity", integers(rng, "qint32", [32]), -1, 1e31, 0),
    ]
    for name, q, axis, scales, zeros in rows:
        inputs = {"input": q, "scales": f32(scales), "zero_points": i32(zeros)}
        # Much of the data lies outside these bounds, which the operation ignores.
        yield record("UniformDequantize", name, inputs, Tout="float", **side("", axis, (-100, 100)))


def uniform_requantize(rng: Generator) -> Iterator[Case]:
    Side = tuple[int, ArrayLike, ArrayLike]  # Axis, scales and zero points.
    three = [0.5, 0.013, 0.21], [1, -28, 27]
    # With this ratio every multiple of 2^23 is a level or a tie, and reading its neighbours rounds onto it.
    ties = i32(np.add.outer(rng.integers(-200, 200, 16) << 23, [-65, -1, 0, 1]))
    rows: list[tuple[str, Array, Side, Side, tuple[int, int]]] = [
        ("exact_ties", integers(rng, "qint8", [96]), (-1, 0.25, 3), (-1, 0.5, -5), BOUNDS["qint8"]),
        ("narrow_bounds", integers(rng, "qint8", [96]), (-1, 0.0371, -17), (-1, 0.029, 9), (-100, 90)),
        ("input_axis", integers(rng, "qint8", [3, 21]), (0, *three), (-1, 0.3, 4), BOUNDS["qint8"]),
        ("output_axis", integers(rng, "qint8", [21, 3]), (-1, 0.1, -2), (1, *three), BOUNDS["qint8"]),
        (
            "both_axes",
            integers(rng, "qint32", [4, 3, 5], 2**12),
            (1, *three),
            (1, [4, 0.3, 1.9], [0, 7, -8]),
            BOUNDS["qint8"],
        ),
        ("qint32_large", integers(rng, "qint32", [64]), (-1, 3e-7, 1001), (-1, 1.7, -3), BOUNDS["qint8"]),
        ("qint32_ties", ties, (-1, 2.0**-24, 0), (-1, 1.0, 1), BOUNDS["qint8"]),
        ("least_multiplier", integers(rng, "qint32", [32], 2**31 - 65), (-1, 4e-10, 0), (-1, 1, 0), (-9, 9)),
        ("vanishing_ratio", integers(rng, "qint32", [24]), (-1, 1e-12, 0), (-1, 1.0, 5), BOUNDS["qint8"]),
        ("saturating_ratio", integers(rng, "qint8", [24]), (-1, 1e6, 0), (-1, 1e-6, 0), BOUNDS["qint8"]),
    ]
    for name, q, source, target, bounds in rows:
        inputs = {"input": q}
        for prefix, (_, scales, zeros) in (("input_", source), ("output_", target)):
            inputs |= {prefix + "scales": f32(scales), prefix + "zero_points": i32(zeros)}
        sides = side("input_", source[0], BOUNDS["q" + q.dtype.name]) | side("output_", target[0], bounds)
        yield record("UniformRequantize", name, inputs, Tout="qint8", **sides)


def dot_hybrid(rng: Generator) -> Iterator[Case]:
    def spanning(low: float, high: float) -> Array:
        return f32(np.clip(probes(rng, low, high, (high - low) / 255, 40), f32(low), f32(high)))

    normal = rng.normal(size=(12, 9))
    rows: list[tuple[str, ArrayLike, int, bool]] = [
        ("per_tensor", normal, 4, False),
        ("per_column", rng.normal(size=(7, 17)), 5, True),
        ("ties", [spanning(-32, 31.75), spanning(-1.3, 2.9), spanning(0, 6)], 3, True),
        ("symmetric_rows", [spanning(-end, end) for end in (1, 0.7, 113)], 2, False),
        ("one_sided_and_flat_rows", [abs(normal[0]), -abs(normal[1]), np.zeros(9), np.full(9, 2.5)], 3, True),
        ("tiny_and_huge_rows", normal[:2] * [[1e-25], [1e30]], 3, False),
        ("empty_sum", np.zeros((2, 0)), 3, False),
        ("no_rows", np.zeros((0, 4)), 3, True),
        ("sum_past_2_24", rng.uniform(0.95, 1, (1, 301)), 2, False),
    ]
    for name, lhs, columns, per_column in rows:
        shape = [columns] if per_column else []
        rhs = integers(rng, "qint8", [np.shape(lhs)[1], columns])
        zeros = i32(rng.integers(-128, 128, shape))
        if name == "sum_past_2_24":
            rhs, zeros = (rhs & 7) + np.int8(120), i32(-128)
        scales = f32(rng.uniform(0.002, 0.2, shape))
        inputs = {"lhs": f32(lhs), "rhs": rhs, "rhs_scales": scales, "rhs_zero_points": zeros}
        attributes = side("rhs_", 1 if per_column else -1, BOUNDS["qint8"])
        yield record("UniformQuantizedDotHybrid", name, inputs, Tout="float", **attributes)


def main() -> None:
    arguments = argument_parser(__doc__, "tensorflow.json").parse_args()
    tf.config.set_visible_devices([], "GPU")
    refuse_fused_build()
    families = [
        quantize_and_dequantize,
        fake_quant,
        ranged,
        uniform_quantize,
        uniform_dequantize,
        uniform_requantize,
        dot_hybrid,
    ]
    cases = [case for family in families for case in family(np.random.default_rng(arguments.seed))]
    write_cases(arguments.output, sorted(cases, key=lambda case: case["op"]))


if __name__ == "__main__":
    main()
