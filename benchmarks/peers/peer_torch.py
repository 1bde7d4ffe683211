"""PyTorch's nearest equivalents: its own operators (variants cpu and cuda), or compiled formulas on CUDA.

They round differently from TensorFlow in places. The fake-quant operators also write a mask for the
backward pass, a byte for each element, and requantizing with operators goes through a float tensor.

Products run on CUDA. Variant int8 is the bare integer product, which neither quantizes the activations
nor scales the result; variant half is a float16 linear layer.
"""

import statistics
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from workloads import (
    OUTPUT_SCALE,
    OUTPUT_ZERO_POINT,
    SCALE,
    SPREAD,
    WORKLOADS,
    ZERO_POINT,
    Timer,
    product_data,
    time_on_host,
)

Call = Callable[[], Any]
CALLS_IN_GRAPH = 20


def operator(name: str, x: Any) -> Call:
    scales = torch.from_numpy(SCALE * SPREAD).to(x.device)
    # Integer zero points are checked on the host in every call, which a CUDA graph cannot capture.
    zeros = torch.full_like(scales, ZERO_POINT, dtype=torch.float32 if x.is_cuda else torch.int32)
    zero = torch.zeros((), dtype=torch.int32, device=x.device)
    if x.dtype == torch.int8:
        x = torch.quantize_per_tensor((x.float() - ZERO_POINT) * SCALE, SCALE, ZERO_POINT, torch.qint8)

    def reduced() -> Any:
        low, high = torch.aminmax(x)
        return torch.fake_quantize_per_tensor_affine(
            x, torch.maximum(low / -128, high / 127), zero, -128, 127
        )

    calls: dict[str, Call] = {
        "fake-quant": lambda: torch.fake_quantize_per_tensor_affine(x, SCALE, ZERO_POINT, -128, 127),
        "fake-quant-first-axis": lambda: torch.fake_quantize_per_channel_affine(
            x, scales, zeros, 0, -128, 127
        ),
        "fake-quant-last-axis": lambda: torch.fake_quantize_per_channel_affine(
            x, scales, zeros, 3, -128, 127
        ),
        "fake-quant-reduced": reduced,
        "quantize": lambda: torch.quantize_per_tensor(x, SCALE, ZERO_POINT, torch.qint8),
        "dequantize": lambda: x.dequantize(),
        "requantize": lambda: torch.quantize_per_tensor(
            x.dequantize(), OUTPUT_SCALE, OUTPUT_ZERO_POINT, torch.qint8
        ),
    }
    return calls[name]


def compiled_formula(name: str, x: Any) -> Call:
    scales = torch.from_numpy(SCALE * SPREAD).to(x.device)
    if WORKLOADS[name].channels_first:
        scales = scales.reshape(-1, 1, 1)
    inverses = 1 / scales

    def levels(v: Any, zero: int = ZERO_POINT) -> Any:
        return torch.clamp(torch.round(v) + zero, -128, 127)

    def per_channel(x: Any) -> Any:
        return (levels(x * inverses) - ZERO_POINT) * scales

    def reduced(x: Any) -> Any:
        scale = torch.maximum(x.amin() / -128, x.amax() / 127)
        return torch.round(x * (1 / scale)) * scale

    formulas: dict[str, Callable[[Any], Any]] = {
        "fake-quant": lambda x: (levels(x * (1 / SCALE)) - ZERO_POINT) * SCALE,
        "fake-quant-first-axis": per_channel,
        "fake-quant-last-axis": per_channel,
        "fake-quant-reduced": reduced,
        "quantize": lambda x: levels(x * (1 / SCALE)).to(torch.int8),
        "dequantize": lambda x: (x.float() - ZERO_POINT) * SCALE,
        "requantize": lambda x: levels(
            (x.float() - ZERO_POINT) * (SCALE / OUTPUT_SCALE), OUTPUT_ZERO_POINT
        ).to(torch.int8),
    }
    return partial(torch.compile(formulas[name], fullgraph=True, dynamic=False), x)


class GraphTimer:
    """Times replays of a CUDA graph with events, so that no Python or launch overhead is counted."""

    def __init__(self, call: Call) -> None:
        self.call = call  # Keeps alive the tensors that the graph reads.
        for _ in range(3):
            call()
        torch.cuda.synchronize()
        self.graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(self.graph):
            for _ in range(CALLS_IN_GRAPH):
                call()

    def __call__(self) -> float:
        events = [torch.cuda.Event(enable_timing=True) for _ in range(12)]
        for event in events:
            self.graph.replay()
            event.record()
        torch.cuda.synchronize()
        milliseconds = [float(a.elapsed_time(b)) for a, b in zip(events, events[1:], strict=False)]
        return statistics.median(milliseconds) * 1e3 / CALLS_IN_GRAPH


def prepare(variant: str, name: str, elements: int) -> tuple[Timer, str]:
    x = torch.from_numpy(WORKLOADS[name].data(elements))
    version = f"PyTorch {torch.__version__}"
    if variant == "cpu":
        return partial(time_on_host, operator(name, x)), f"{version}, {torch.get_num_threads()} threads"
    call = (compiled_formula if variant == "compile" else operator)(name, x.cuda())
    return GraphTimer(call), f"{version}, {torch.cuda.get_device_name()}"


def prepare_product(variant: str, m: int, k: int, n: int) -> tuple[Timer, str]:
    x, weights, scales = (torch.from_numpy(array).cuda() for array in product_data(m, k, n))
    rows = weights.t().contiguous()  # cuBLAS's fast integer kernels need K innermost in both operands.
    if variant == "int8":
        call = partial(torch._int_mm, (x * (127 / 3)).round().to(torch.int8), rows.t())
    else:
        call = partial(torch.nn.functional.linear, x.half(), (rows * scales[:, None]).half())
    return GraphTimer(call), f"PyTorch {torch.__version__}, {torch.cuda.get_device_name()}"
