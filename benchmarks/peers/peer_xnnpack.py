"""XNNPACK, as LiteRT's default CPU delegate, on a dynamic-range FULLY_CONNECTED with a thread per core.

Like rung, it quantizes each row of the activations in every call, and packs the weights beforehand.
"""

import os
from functools import partial
from typing import Any

import ai_edge_litert
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter
from numpy.typing import NDArray
from peer_litert import serialize, table
from workloads import Timer, check_product, product_data, time_on_host


def fully_connected_model(m: int, weights: NDArray[Any], scales: NDArray[Any]) -> bytes:
    k, n = weights.shape
    grid = table("QuantizationParameters", scale=scales, zeroPoint=[0] * n, quantizedDimension=0)
    tensors = [
        table("Tensor", name="x", shape=[m, k], type=schema.TensorType.FLOAT32),
        table("Tensor", name="w", shape=[n, k], type=schema.TensorType.INT8, buffer=1, quantization=grid),
        table("Tensor", name="y", shape=[m, n], type=schema.TensorType.FLOAT32),
    ]
    node = table("Operator", inputs=[0, 1, -1], outputs=[2])  # No bias.
    node.builtinOptionsType = schema.BuiltinOptions.FullyConnectedOptions
    node.builtinOptions = table("FullyConnectedOptions", asymmetricQuantizeInputs=True)
    number = schema.BuiltinOperator.FULLY_CONNECTED
    return serialize(
        [table("OperatorCode", builtinCode=number, deprecatedBuiltinCode=number, version=12)],
        table("SubGraph", tensors=tensors, operators=[node], inputs=[0], outputs=[2]),
        [table("Buffer"), table("Buffer", data=weights.T.ravel().view(np.uint8))],
    )


def prepare_product(variant: str, m: int, k: int, n: int) -> tuple[Timer, str]:
    x, weights, scales = product_data(m, k, n)
    threads = len(os.sched_getaffinity(0))
    interpreter = Interpreter(model_content=fully_connected_model(m, weights, scales), num_threads=threads)
    interpreter.allocate_tensors()
    if not any(node["op_name"] == "DELEGATE" for node in interpreter._get_ops_details()):
        raise RuntimeError("the operator was not delegated to XNNPACK")
    interpreter.set_tensor(0, x)
    interpreter.invoke()
    check_product(interpreter.get_tensor(2)[-1], x, weights, scales)
    device = f"LiteRT {ai_edge_litert.__version__}, {variant}, {threads} threads"
    return partial(time_on_host, interpreter.invoke), device
