"""LiteRT's GPU accelerator (on Linux, WebGPU over Vulkan), in float32 with its buffers on the device.

It refuses FAKE_QUANT, but turns QUANTIZE followed by DEQUANTIZE into one fake-quant kernel. Its Python
API has no device timestamps, so these are host times of many queued runs. There are two variants:

run     One run of a model with one such pair. That is three dispatches, since the accelerator converts
        the input to its own layout and the output back.
kernel  The fake-quant dispatch alone: the difference between a chain of STAGES pairs and a chain of one,
        for each added pair. A plain chain would be fused into one kernel, so every pair's result is also
        read by a one-pixel SLICE. Both models have STAGES slices, whose cost cancels. Where the host is
        slower than the device, as it may be on small tensors, the difference is not the kernel's time.
"""

import os
import re
import tempfile
import time
from typing import Any

import ai_edge_litert
import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.compiled_model import CompiledModel, GpuOptions, HardwareAccelerator, Options
from numpy.typing import NDArray
from workloads import CHANNELS, HIGH, LOW, SCALE, WORKLOADS, ZERO_POINT, Timer

STAGES = 17


def table(kind: str, **fields: object) -> Any:
    result = getattr(schema, kind + "T")()
    vars(result).update(fields)
    return result


def serialize(codes: list[Any], graph: Any, buffers: list[Any]) -> bytes:
    model = table("Model", version=3, operatorCodes=codes, subgraphs=[graph], buffers=buffers)
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def chain_model(shape: tuple[int, ...], stages: int, slices: int) -> bytes:
    """Serializes a chain of pairs. Its outputs are the slices, or the last result if there are none."""
    operators = ["QUANTIZE", "DEQUANTIZE", "SLICE"]
    graph = table("SubGraph", tensors=[], operators=[], inputs=[0])
    buffers = [table("Buffer")]

    def tensor(dimensions: Any, kind: str = "FLOAT32", **fields: object) -> int:
        index = len(graph.tensors)
        fields |= {"name": f"t{index}", "shape": dimensions, "type": getattr(schema.TensorType, kind)}
        graph.tensors.append(table("Tensor", **fields))
        return index

    def constant(values: list[int]) -> int:
        buffers.append(table("Buffer", data=np.array(values, "<i4").view(np.uint8)))
        return tensor([len(values)], "INT32", buffer=len(buffers) - 1)

    def apply(operator: str, inputs: list[int], output: int) -> int:
        node = table("Operator", opcodeIndex=operators.index(operator), inputs=inputs, outputs=[output])
        graph.operators.append(node)
        return output

    x, pixel, taps = tensor(shape), [1, 1, 1, CHANNELS], []
    for i in range(max(stages, slices)):
        if i < stages:  # The scales differ a little, so that no pair is redundant.
            grid = table("QuantizationParameters", scale=[SCALE * (1 + i * 1e-4)], zeroPoint=[ZERO_POINT])
            q = apply("QUANTIZE", [x], tensor(shape, "INT8", quantization=grid))
            x = apply("DEQUANTIZE", [q], tensor(shape))
        if i < slices:
            taps.append(
                apply("SLICE", [x, constant([0, 0, i % shape[2], 0]), constant(pixel)], tensor(pixel))
            )
    graph.outputs = taps or [x]
    numbers = [getattr(schema.BuiltinOperator, operator) for operator in operators]
    codes = [table("OperatorCode", builtinCode=n, deprecatedBuiltinCode=n, version=2) for n in numbers]
    return serialize(codes, graph, buffers)


def compile_for_gpu(model: bytes) -> tuple[Any, str]:
    """Returns the compiled model and the adapter's name, which only LiteRT's log reveals."""
    options = Options(HardwareAccelerator.GPU, gpu_options=GpuOptions(enforce_f32=True))
    stderr = os.dup(2)
    with tempfile.TemporaryFile() as file:
        os.dup2(file.fileno(), 2)
        try:
            compiled = CompiledModel.from_buffer(model, options=options)
        finally:
            os.dup2(stderr, 2)
            os.close(stderr)
            file.seek(0)
            os.write(2, log := file.read())
    if not compiled.is_fully_accelerated():
        raise RuntimeError("part of the model would run on the CPU")
    adapter = re.search(r"Selected adapter: (.*)", log.decode(errors="replace"))
    return compiled, adapter[1] if adapter else "unknown adapter"


class Chain:
    def __init__(self, x: NDArray[Any], stages: int, slices: int) -> None:
        self.content = chain_model(x.shape, stages, slices)  # The compiled model may point into it.
        self.model, self.adapter = compile_for_gpu(self.content)
        self.inputs, self.outputs = self.model.create_input_buffers(0), self.model.create_output_buffers(0)
        self.inputs[0].write(x)
        self.seconds(1)
        source = np.clip(x[0, 0, max(slices - 1, 0) % x.shape[2]], LOW, HIGH)
        y = self.outputs[-1].read(CHANNELS, np.float32)
        levels = y / (SCALE * (1 + (stages - 1) * 1e-4))
        if not (np.allclose(y, source, atol=SCALE) and np.allclose(levels, np.round(levels), atol=1e-3)):
            raise RuntimeError("the accelerator's output is not the fake-quantized input")
        self.runs = 2
        fixed = self.seconds(1)
        while self.seconds(self.runs) < 2 * fixed + 0.05:
            self.runs *= 2

    def seconds(self, runs: int) -> float:
        start = time.perf_counter()
        for _ in range(runs):
            self.model.run_by_index(0, self.inputs, self.outputs)
        self.outputs[-1].read(1, np.float32)  # Waits for the queue.
        return time.perf_counter() - start

    def __call__(self) -> float:
        """Returns microseconds a run. The subtraction removes the final wait and download."""
        return (self.seconds(3 * self.runs) - self.seconds(self.runs)) * 1e6 / (2 * self.runs)


def prepare(variant: str, name: str, elements: int) -> tuple[Timer, str]:
    x = WORKLOADS[name].data(elements)
    short = Chain(x, 1, 0 if variant == "run" else STAGES)
    device = f"LiteRT {ai_edge_litert.__version__}, {short.adapter}"
    if variant == "run":
        return short, device
    long = Chain(x, STAGES, STAGES)
    return lambda: (long() - short()) / (STAGES - 1), device
