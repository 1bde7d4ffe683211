"""The sweep's .tflite models: one operator of each family, and whole networks."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from architectures import ARCHITECTURES
from calibrated_model import Net, Value
from model_builder import Grid, options
from sweep_cases import EVERY_WAY, Case

Operator = Callable[[Net, Value], Value]
IMAGE, ODD, BATCH = "1x112x112x32", "1x113x111x19", "10x112x112x32"
IMAGES = f"{IMAGE} {ODD} {BATCH} f32:{IMAGE}"
PLAIN = f"{IMAGE} f32:{IMAGE}"


def unary(name: str) -> Operator:
    return lambda net, x: net.apply(name, [x])


def binary(name: str, shape_of: Callable[[tuple[int, ...]], tuple[int, ...]]) -> Operator:
    return lambda net, x: net.apply(name, [x, net.input(*shape_of(x.real.shape))], options(name.title()))


def batch_product(net: Net, x: Value) -> Value:
    return net.apply("BATCH_MATMUL", [x, net.input(*x.real.shape)], options("BatchMatMul", adjY=True))


def arg_max(net: Net, x: Value) -> Value:
    return net.apply("ARG_MAX", [x, net.integers([3])], options("ArgMax", outputType=2), dtype="int32")


def gather(net: Net, x: Value) -> Value:
    return net.move("GATHER", x, net.rng.integers(len(x.real), size=2048), settings=options("Gather"))


def strided_slice(net: Net, x: Value) -> Value:
    return net.move("STRIDED_SLICE", x, [0] * 4, x.real.shape, [1, 2, 2, 1], settings=options("StridedSlice"))


MARGINS = [[0, 0], [1, 1], [1, 1], [0, 0]]
# Each has the shapes of its first input, which is int8 unless marked.
OPERATORS: dict[str, tuple[Operator, str]] = {
    "CONV_2D,1x1": (lambda net, x: net.conv(x, 96), f"1x4x4x8 1x7x7x960 {IMAGES}"),
    "CONV_2D,3x3": (lambda net, x: net.conv(x, x.channels, 3), f"1x14x14x256 {IMAGES}"),
    "CONV_2D,stem": (lambda net, x: net.conv(x, 32, 3, 2), "1x224x224x3 1x640x640x3"),
    "DEPTHWISE_CONV_2D,3x3": (lambda net, x: net.depthwise(x), IMAGES),
    "DEPTHWISE_CONV_2D,5x5": (lambda net, x: net.depthwise(x, 5), "1x14x14x672"),
    "DEPTHWISE_CONV_2D,5x5_by_2": (lambda net, x: net.depthwise(x, 5, 2), "1x56x56x144"),
    "TRANSPOSE_CONV,2x2": (lambda net, x: net.up_conv(x, 32), "1x64x64x64 f32:1x64x64x64"),
    "TRANSPOSE_CONV,3x3": (lambda net, x: net.up_conv(x, 32, 3), "1x64x64x64"),
    "FULLY_CONNECTED": (lambda net, x: net.dense(x, 1001), "1x1280 128x768 f32:1x1280 f32:128x768"),
    "BATCH_MATMUL": (batch_product, "12x128x64 12x197x64 f32:12x128x64"),
    "ADD": (binary("ADD", lambda shape: shape), f"1x64 {IMAGES}"),
    "MUL,images": (binary("MUL", lambda shape: (shape[0], 1, 1, shape[3])), IMAGES),
    "SUB,pixels": (binary("SUB", lambda shape: (*shape[:3], 1)), f"{IMAGE} {ODD}"),
    "HARD_SWISH": (unary("HARD_SWISH"), PLAIN),
    "LOGISTIC": (unary("LOGISTIC"), f"{PLAIN} {BATCH}"),
    "TANH": (unary("TANH"), PLAIN),
    "GELU": (lambda net, x: net.apply("GELU", [x], options("Gelu")), PLAIN),
    "PRELU": (lambda net, x: net.apply("PRELU", [x, net.tensor(net.noise([x.channels]), True)]), IMAGE),
    "QUANTIZE": (lambda net, x: net.convert("QUANTIZE", x, "int8", Grid(0.04, 3)), PLAIN),
    "DEQUANTIZE": (lambda net, x: net.convert("DEQUANTIZE", x, "float32", None), IMAGE),
    "MAX_POOL_2D": (lambda net, x: net.pool("MAX_POOL_2D", x, 3, 2), IMAGES),
    "AVERAGE_POOL_2D": (lambda net, x: net.pool("AVERAGE_POOL_2D", x, 2, 2), f"{PLAIN} {ODD}"),
    "RESIZE_BILINEAR": (lambda net, x: net.double("RESIZE_BILINEAR", x), f"{PLAIN} {ODD}"),
    "RESIZE_NEAREST_NEIGHBOR": (lambda net, x: net.double("RESIZE_NEAREST_NEIGHBOR", x), f"{IMAGE} {ODD}"),
    "MEAN,image": (lambda net, x: net.mean(x, 1, 2), IMAGES),
    "MEAN,last": (lambda net, x: net.mean(x, 1), "1280x768 f32:1280x768"),
    "REDUCE_MAX,first": (
        lambda net, x: net.move("REDUCE_MAX", x, [0], settings=options("Reducer")),
        "1280x767",
    ),
    "ARG_MAX": (arg_max, "1x257x257x21"),
    "SOFTMAX": (Net.softmax, "1x1001 12x128x128 1x257x257x21 f32:12x128x128 f32:1x32000"),
    "L2_NORMALIZATION": (lambda net, x: net.apply("L2_NORMALIZATION", [x], options("L2Norm")), "1280x512"),
    "CONCATENATION": (lambda net, x: net.concat(x, net.tensor(x.real)), f"{IMAGE} {ODD}"),
    "PAD": (lambda net, x: net.move("PAD", x, MARGINS), f"{IMAGE} 1x224x224x3"),
    "MIRROR_PAD": (lambda net, x: net.move("MIRROR_PAD", x, MARGINS, settings=options("MirrorPad")), IMAGE),
    "TRANSPOSE": (lambda net, x: net.move("TRANSPOSE", x, [0, 3, 1, 2]), f"{IMAGE} {ODD}"),
    "STRIDED_SLICE": (strided_slice, BATCH),
    "TILE": (lambda net, x: net.move("TILE", x, [1, 2, 1, 2]), IMAGE),
    "DEPTH_TO_SPACE": (
        lambda net, x: net.move("DEPTH_TO_SPACE", x, settings=options("DepthToSpace", blockSize=2)),
        f"{IMAGE} 1x360x640x12",
    ),
    "GATHER": (gather, "8192x256"),
}


def one_operator(operator: Operator, dtype: str, shape: list[int]) -> bytes:
    net = Net(dtype)
    return net.finish(operator(net, net.input(*shape)))


def whole(architecture: Callable[[Net], list[Value]]) -> bytes:
    net = Net()
    return net.finish(*architecture(net))


def litert_cases(files: list[Path]) -> Iterator[Case]:
    for label, (operator, inputs) in OPERATORS.items():
        for text in inputs.split():
            kind, _, dims = text.rpartition(":")
            shape = [int(dim) for dim in dims.split("x")]
            model = partial(one_operator, operator, "float32" if kind else "int8", shape)

            name = f"litert/{label}/{kind or 'i8'}/{dims}"
            yield Case(name, ("cxx", "delegate"), model=model)
    every_way = (*EVERY_WAY, "delegate")
    for architecture in ARCHITECTURES:
        yield Case(f"model/{architecture.__name__}", every_way, model=partial(whole, architecture))
    for file in files:
        yield Case(f"model/{file.stem}", every_way, model=file.read_bytes)
