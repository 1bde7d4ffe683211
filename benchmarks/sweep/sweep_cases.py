"""The sweep's operations and builder layers, as layer_text.h reads them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass


@dataclass(frozen=True)
class Case:
    name: str  # It starts with "operation/", "layer/", "litert/" or "model/".
    interfaces: tuple[str, ...] = ("cxx",)
    layers: tuple[str, ...] = ()
    model: Callable[[], bytes] | None = None
    beside_unfused: bool = False


EVERY_WAY = ("cxx", "c", "python", "cli")
TINY, USUAL, TEN_TIMES, ODD, HUGE = "1x64", "1x112x112x96", "10x112x112x96", "1400001x3", "64x112x112x83"
AXES = [("4099x1027", 0), ("8x67x7833", 1), ("42x2048x49", 1), ("466667x9", 0), (USUAL, 3), (ODD, 1)]


def int8_bounds(prefix: str = "") -> str:
    return f"{prefix}quantization_min_val=-128 {prefix}quantization_max_val=127"


# {x} is the data's shape, {p} a parameter's and {axis} the axis.
REQUANTIZE = (
    f"f32:{{p}} i32:{{p}} f32: i32: input_quantization_axis={{axis}} Tout=qint8 {int8_bounds('input_')}"
)
PER_AXIS = "{x} f32:{p} i32:{p} quantization_axis={axis} " + int8_bounds()
ELEMENTWISE = {
    "QuantizeAndDequantize": "f32:{x} min=-6 max=6 scale=0.047",
    "FakeQuantWithMinMaxArgs": "f32:{x}",
    "FakeQuantWithMinMaxArgs,f16": "f16:{x}",
    "FakeQuantWithMinMaxVars": "f32:{x} f32: f32:",
    "QuantizeAndDequantizeV2": "f32:{x} f32:{p} f32:{p} range_given=true axis={axis}",
    "QuantizeAndDequantizeV2,reduced": "f32:{x} f32: f32: axis={axis}",
    "QuantizeAndDequantizeV3": "f32:{x} f32: f32: i32:",
    "UniformQuantize": f"f32:{PER_AXIS} Tout=qint8",
    "UniformDequantize": f"i8:{PER_AXIS}",
    "UniformRequantize": f"i8:{{x}} {REQUANTIZE} {int8_bounds('output_')}",
    "UniformRequantize,i32": f"i32:{{x}} {REQUANTIZE} {int8_bounds('output_')}",
}
WEIGHTS = "{m}x{k} i8:{k}x{n} f32:{n}"
PRODUCTS = {
    "UniformQuantizedDotHybrid": f"f32:{WEIGHTS} i32:{{n}} rhs_quantization_axis=1 {int8_bounds('rhs_')}",
    "QuantizedDot": f"i8:{WEIGHTS} i32:{{n}} i32:{{n}} rhs_quantization_axis=1 Tout=qint8 output_scale=99",
    "WeightOnlyDot": f"f32:{WEIGHTS}",
    "WeightOnlyDot,i4": "f16:{m}x{k} i4:{k}x{n} f32:{blocks}x{n} block_size=32",
}
# The first two go through every interface.
PRODUCT_SIZES = [(1, 64, 10), (256, 1024, 1024), (1, 4096, 4096), (7, 2048, 2048), (257, 1023, 1025)]
PRODUCT_SIZES += [(3136, 144, 24), (2560, 1024, 1024)]


def operation(label: str, size: str, words: str, every_way: bool) -> Case:
    name, _, variant = label.partition(",")
    interfaces = EVERY_WAY if every_way and not variant else ("cxx",)
    return Case(f"operation/{label}/{size}", interfaces, (f"{name} {words}",))


def operations() -> Iterator[Case]:
    for label, words in ELEMENTWISE.items():
        for x in TINY, USUAL, TEN_TIMES, ODD, *([HUGE] if "Args" in label else []):
            yield operation(label, x, words.format(x=x, p="", axis=-1), x in (TINY, USUAL))
        for x, axis in AXES if "{axis}" in words else []:
            yield operation(label, f"{x}@{axis}", words.format(x=x, p=x.split("x")[axis], axis=axis), False)
    for x in TINY, USUAL, TEN_TIMES, ODD:
        words = "f32:{x} f32:{p} f32:{p}".format(x=x, p=x.split("x")[-1])
        yield operation("FakeQuantWithMinMaxVarsPerChannel", x, words, x in (TINY, USUAL))
    for label, words in PRODUCTS.items():
        for index, (m, k, n) in enumerate(PRODUCT_SIZES):
            yield operation(label, f"{m}x{k}x{n}", words.format(m=m, k=k, n=n, blocks=-(-k // 32)), index < 2)


def layer(name: str, *texts: str, in_c: bool = False) -> Case:
    return Case(f"layer/{name}", ("cxx", "c") if in_c else ("cxx",), texts)


def listed(*numbers: int) -> str:
    return f"[{','.join(map(str, numbers))}]"


def movements(t: str, n: int, h: int, w: int, c: int) -> dict[str, str]:
    x, rows, ones = f"{t}:{n}x{h}x{w}x{c}", n * h * w, listed(1, 1, 1, 1)
    return {
        "Identity": f"Identity {x}",
        "Reshape": f"Reshape {x} [-1,{c}]",
        "Transpose,matrix": f"Transpose {t}:{n * h * 8 + n % 2}x{w * c // 8 | n % 2} [1,0]",
        "Transpose,to_planes": f"Transpose {x} [0,3,1,2]",
        "Transpose,from_planes": f"Transpose {t}:{n}x{c}x{h}x{w} [0,2,3,1]",
        "Transpose,outer": f"Transpose {x} [0,2,1,3]",
        "Slice,crop": f"Slice {x} [0,1,1,0] {listed(n, h - 2, w - 2, c)} {ones}",
        "Slice,channels": f"Slice {x} {listed(0, 0, 0, c // 3)} {listed(n, h, w, c - c // 3)} {ones}",
        "Slice,strided": f"Slice {x} [0,0,0,0] {listed(n, h // 2, w // 2, c)} [1,2,2,1]",
        "Slice,reversed": f"Slice {x} {listed(0, 0, 0, c - 1)} {listed(n, h, w, c)} [1,1,1,-1]",
        "Concat,first": f"Concat {x} {x} axis=0",
        "Concat,last": f"Concat {x} {t}:{n}x{h}x{w}x{c // 3} axis=3",
        "Pad,image": f"Pad {x} [0,1,1,0] [0,1,1,0] const:{t}:",
        "Pad,channels": f"Pad {x} [0,0,0,0] {listed(0, 0, 0, c // 3)} const:{t}:",
        "BroadcastTo,rows": f"BroadcastTo {t}:1x{c} {listed(rows, c)}",
        "BroadcastTo,columns": f"BroadcastTo {t}:{rows}x1 {listed(rows, c)}",
        "Gather,rows": f"Gather {t}:{rows}x{c} i32:{rows}x1<{rows}",
        "Gather,columns": f"Gather {t}:{rows}x{c} i32:{c}x1<{c} axis=1",
    }


def movement_layers() -> Iterator[Case]:
    for t, batch in ("f32", 8), ("i8", 32):
        for size, dims in ("aligned", (batch, 112, 112, 96)), ("odd", (batch + 1, 111, 113, 83)):
            for label, text in movements(t, *dims).items():
                yield layer(f"move/{label}/{t}/{size}", text, in_c=(t, size) == ("f32", "aligned"))
        for label, text in movements(t, batch * 4 + 1, 225, 223, 3).items():
            if label.endswith(("planes", "last", "image")):
                yield layer(f"move/{label}/{t}/3_channels", text)
    yield layer("move/Fill/value", "Fill [8,112,112,96] f32:")
    yield layer("move/Fill/steps", "Fill [9,111,113,83] f32: f32:4")


def arithmetic_layers() -> Iterator[Case]:
    x = "4x112x112x96"
    for t in "f32", "i8":
        for size, (n, h, w, c) in ("aligned", (4, 112, 112, 96)), ("odd", (5, 111, 113, 83)):
            whole = f"{n}x{h}x{w}x{c}"
            kinds = {"same": whole, "scalar": "", "channels": f"{c}", "pixels": f"{n}x{h}x{w}x1"}
            kinds |= {"images": f"{n}x1x1x{c}", "batch": f"{h}x{w}x{c}", "rows": f"{h}x1x1"}
            for kind, other in kinds.items():
                yield layer(f"Add/{kind}/{t}/{size}", f"Add {t}:{whole} {t}:{other}")
            yield layer(f"Add/outer/{t}/{size}", f"Add {t}:{n * h * w}x1 {t}:1x{c}")
    for size in TINY, USUAL, TEN_TIMES:
        yield layer(f"Add/{size}", f"Add f32:{size} f32:{size}", in_c=True)
    floats = [(name, "f32") for name in "Sub Mul Div Min Max Greater Equal FloorDiv CumulativeProd".split()]
    for name, t in *floats, ("Mul", "f16"), ("FloorDiv", "i32"), ("AbsCeilDivInt", "i32"):
        yield layer(f"{name}/{t}", f"{name} {t}:{x} {t}:{x}")
    for words in "Abs f32", "Neg f32", "Sign f32", "Sign i32", "Sqrt f32":
        yield layer(words.replace(" ", "/"), f"{words}:{x}")
    for source, target in ("f32", "f16"), ("f32", "i8"), ("i8", "f32"), ("i32", "i8"):
        yield layer(f"Cast/{source},{target}", f"Cast {source}:{x} type={target}")
    for name, t in ("AddUniformScale", "f32"), ("Quantize", "f32"), ("Dequantize", "i8"):
        yield layer(f"{name}/{t}", f"{name} {t}:{x} scale=0.5")
    yield layer("UniformQuantizeDequantizeExplicit", f"Quantize f32:{x} scale=8", "Dequantize $ scale=0.125")


def fused_chain() -> Case:
    """The clamp is one Max, as in a ReLU, which makes six layers."""
    layers = ("Dequantize i8:16777216 scale=0.05", "AddUniformScale $ scale=0.7", "Add $ const:f32:")
    rest = ("Max $ const:f32:", "FakeQuantWithMinMaxArgs $", "Quantize $ scale=20")
    return Case("layer/fused_chain/16777216", ("cxx", "c"), (*layers, *rest), beside_unfused=True)


def builder_cases() -> list[Case]:
    return [*operations(), *movement_layers(), *arithmetic_layers(), fused_chain()]
