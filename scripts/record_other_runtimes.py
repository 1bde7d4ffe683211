#!/usr/bin/env python3
"""Records how LiteRT, ONNX Runtime and PyTorch quantize, as cases of rung's UniformQuantize.

Each case carries the round_mode and scale_mode that equal its runtime, and holds values on which the
five other settings give another result. A case with the key "then" records the output of that
operation applied to UniformQuantize's, with the same scales and zero points.

Needs the packages ai-edge-litert, onnx, onnxruntime and torch.
"""

import itertools
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import ai_edge_litert
import numpy as np
import onnx
import onnxruntime
import torch
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from numpy.random import Generator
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

ROUNDINGS: dict[str, Callable[[Array], Array]] = {
    "HALF_UP": lambda v: np.floor(v + f32(0.5)),
    "HALF_TO_EVEN": np.rint,
    "HALF_AWAY_FROM_ZERO": lambda v: np.trunc(v.astype(np.float64) + np.copysign(0.5, v)),
}
Setting = tuple[str, str]
SETTINGS: list[Setting] = list(itertools.product(ROUNDINGS, ["RECIPROCAL", "DIVIDE"]))
# For each Tout, the type that holds its values, and their bounds.
TYPES = {
    "qint8": ("int8", -128, 127),
    "quint8": ("uint8", 0, 255),
    "qint16": ("int16", -32768, 32767),
    "qint4": ("int8", -8, 7),
}


@dataclass
class Quantization:
    kind: str
    scales: Array
    zeros: Array
    axis: int = -1

    def apply(self, x: Array, setting: Setting, dequantize: bool) -> Array:
        """UniformQuantize in NumPy. It chooses and checks values; recorded outputs never come from it."""
        storage, low, high = TYPES[self.kind]
        shape = [-1 if i == self.axis else 1 for i in range(x.ndim)]
        scales, zeros = self.scales.reshape(shape), self.zeros.reshape(shape)
        v = x / scales if setting[1] == "DIVIDE" else x * (f32(1) / scales)
        q = np.clip(ROUNDINGS[setting[0]](v).astype(np.int64) + zeros, low, high)
        return np.asarray(f32(q - zeros) * scales if dequantize else q.astype(storage))


def run_litert(kernels: OpResolverType, x: Array, q: Quantization) -> Array:
    parameters = schema.QuantizationParametersT()
    parameters.scale, parameters.zeroPoint = [float(q.scales)], [int(q.zeros)]
    model = one_operator_model(schema, "QUANTIZE", x.size, TYPES[q.kind][0].upper(), quantization=parameters)
    return invoke(Interpreter(model_content=model, experimental_op_resolver_type=kernels), x)


def run_onnx(x: Array, q: Quantization) -> Array:
    make, types = onnx.helper, onnx.TensorProto
    kind = getattr(types, q.kind.removeprefix("q").upper())
    nodes = [
        make.make_node("QuantizeLinear", ["x", "scales", "zeros"], ["q"], axis=max(q.axis, 0)),
        make.make_node("Cast", ["q"], ["y"], to=types.INT32),  # NumPy cannot receive int4.
    ]
    constants = [
        make.make_tensor("scales", types.FLOAT, q.scales.shape, q.scales.ravel()),
        make.make_tensor("zeros", kind, q.zeros.shape, q.zeros.ravel()),
    ]
    source = make.make_tensor_value_info("x", types.FLOAT, x.shape)
    result = make.make_tensor_value_info("y", types.INT32, x.shape)
    graph = make.make_graph(nodes, "quantize", [source], [result], constants)
    model = make.make_model(graph, ir_version=10, opset_imports=[make.make_opsetid("", 21)])
    runner = onnxruntime.InferenceSession(model.SerializeToString(), providers=["CPUExecutionProvider"])
    return np.asarray(runner.run(None, {"x": x})[0], TYPES[q.kind][0])


def run_torch(x: Array, q: Quantization) -> Array:
    bounds = TYPES[q.kind][1:]
    y = torch.fake_quantize_per_tensor_affine(torch.from_numpy(x), float(q.scales), int(q.zeros), *bounds)
    return np.asarray(y.numpy())


@dataclass
class Runtime:
    name: str
    run: Callable[[Array, Quantization], Array]
    setting: Setting | None  # None for kernels that are surveyed but not recorded.
    kinds: tuple[str, ...] = ("qint8", "quint8", "qint16")
    axes: tuple[int, ...] = (-1,)
    dequantizes: bool = False


LITERT = f"ai-edge-litert-{ai_edge_litert.__version__}/QUANTIZE"
RUNTIMES = [
    Runtime(LITERT, partial(run_litert, OpResolverType.BUILTIN_REF), ("HALF_AWAY_FROM_ZERO", "DIVIDE")),
    Runtime(
        LITERT + "/optimized", partial(run_litert, OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES), None
    ),
    Runtime(LITERT + "/default", partial(run_litert, OpResolverType.AUTO), None),
    Runtime(
        f"onnxruntime-{onnxruntime.__version__}/QuantizeLinear",
        run_onnx,
        ("HALF_TO_EVEN", "DIVIDE"),
        kinds=tuple(TYPES),
        axes=(-1, 0, 1),
    ),
    Runtime(
        f"torch-{torch.__version__}/fake_quantize_per_tensor_affine",
        run_torch,
        ("HALF_TO_EVEN", "RECIPROCAL"),
        dequantizes=True,
    ),
]


def sample(rng: Generator, kind: str, axis: int, count: int) -> tuple[Array, Quantization]:
    """Draws parameters and `count` values for each channel: ties, their neighbours and random values."""
    _, low, high = TYPES[kind]
    shape = () if axis < 0 else (3,)
    scales = f32(10 ** rng.uniform(-4, 2, shape))
    # LiteRT's int16 is symmetric.
    zeros = i32(rng.integers(low, high + 1, shape) * (kind != "qint16" or axis >= 0))
    channels = []
    for scale, zero in zip(scales.ravel(), zeros.ravel(), strict=True):
        levels = rng.integers(low - 2, high + 2, count // 4) - zero
        ties = with_neighbours((np.append([-1, 0], levels[2:]) + 0.5) * scale)
        margin = (high - low) / 4
        spread = (rng.uniform(low - margin, high + margin, count - ties.size) - zero) * scale
        channels.append(rng.permutation(np.append(ties, f32(spread))))
    x = channels[0] if axis < 0 else interleave(channels, np.insert([count], axis, 3).tolist(), axis)
    return x, Quantization(kind, scales, zeros, axis)


def record(rng: Generator, runtime: Runtime, setting: Setting) -> Iterator[Case]:
    for kind, axis in itertools.product(runtime.kinds, runtime.axes):
        for index in range(2 if axis < 0 else 1):
            while True:  # Until no two settings agree on the sample.
                x, q = sample(rng, kind, axis, 131 if axis < 0 else 51)
                results = {other: q.apply(x, other, runtime.dequantizes) for other in SETTINGS}
                if len({y.tobytes() for y in results.values()}) == len(SETTINGS):
                    break
            name = f"{runtime.name}/{kind}_" + (f"per_tensor_{index}" if axis < 0 else f"axis_{axis}")
            y = runtime.run(x, q)
            if not np.array_equal(y, results[setting]):
                sys.exit(f"{name} does not follow {' with '.join(setting)}; see --survey.")
            attributes = {
                "Tout": kind,
                "quantization_axis": axis,
                "quantization_min_val": TYPES[kind][1],
                "quantization_max_val": TYPES[kind][2],
                "round_mode": setting[0],
                "scale_mode": setting[1],
            }
            case = make_case(name, "UniformQuantize", attributes, [x, q.scales, q.zeros], y)
            yield case | {"then": "UniformDequantize"} if runtime.dequantizes else case


def survey(rng: Generator) -> None:
    """Prints how many values differ between each runtime and each setting.

    Short tensors reach the scalar tail of a vectorized loop, long ones mostly its body.
    """
    print("| Kernel | Type | Axis | Length | Values |", " | ".join(map(" ".join, SETTINGS)), "|")
    print("|---" * (5 + len(SETTINGS)) + "|")
    for runtime in RUNTIMES:
        for kind, axis in itertools.product(runtime.kinds, runtime.axes):
            for length, repeats in ((2**14, 256), (7, 1024)):
                values, differing = 0, np.zeros(len(SETTINGS), int)
                for _ in range(repeats):
                    x, q = sample(rng, kind, axis, max(length, 64))
                    x = np.take(x, range(length), 1 if axis == 0 else 0)
                    y = runtime.run(x, q)
                    values += y.size
                    differing += [np.sum(y != q.apply(x, s, runtime.dequantizes)) for s in SETTINGS]
                print("|", " | ".join(map(str, [runtime.name, kind, axis, length, values, *differing])), "|")


def main() -> None:
    parser = argument_parser(__doc__, "other_runtimes.json")
    parser.add_argument(
        "--survey", action="store_true", help="record nothing; compare every setting on millions of values"
    )
    arguments = parser.parse_args()
    rng = np.random.default_rng(arguments.seed)
    if arguments.survey:
        survey(rng)
    else:
        cases = [case for r in RUNTIMES if r.setting for case in record(rng, r, r.setting)]
        write_cases(arguments.output, cases)


if __name__ == "__main__":
    main()
