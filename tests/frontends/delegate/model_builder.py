"""Builds small .tflite models, and runs them on LiteRT's reference kernels."""

from dataclasses import dataclass

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType


@dataclass(frozen=True)
class Grid:
    """real = scale * (stored - zero_point). An array of scales runs along `axis`."""

    scale: float | np.ndarray
    zero_point: int = 0
    axis: int = 0


def table(kind, **fields):
    result = getattr(schema, kind + "T")()
    assert fields.keys() <= vars(result).keys(), f"{kind} lacks one of {list(fields)}"
    vars(result).update(fields)
    return result


def options(name, **fields):
    return table(name + "Options", **fields)


def open_model(content, *delegates, resolver=OpResolverType.BUILTIN_REF):
    interpreter = Interpreter(
        model_content=content, experimental_op_resolver_type=resolver, experimental_delegates=list(delegates)
    )
    interpreter.allocate_tensors()
    return interpreter


def infer(interpreter, inputs):
    for detail, value in zip(interpreter.get_input_details(), inputs, strict=True):
        interpreter.set_tensor(detail["index"], value)
    interpreter.invoke()
    return [interpreter.get_tensor(detail["index"]) for detail in interpreter.get_output_details()]


class ModelBuilder:
    """Tensors are known by their indices. Results have no shape until `finish` has LiteRT infer it."""

    def __init__(self):
        self.graph = table("SubGraph", tensors=[], operators=[], inputs=[], outputs=[])
        self.buffers = [table("Buffer")]
        self.codes = []
        self.input_values = []

    def tensor(self, dtype, grid=None, shape=(), buffer=0):
        index = len(self.graph.tensors)
        kind = getattr(schema.TensorType, np.dtype(dtype).name.upper())
        tensor = table("Tensor", name=f"t{index}", shape=list(shape), type=kind, buffer=buffer)
        if grid:
            scales = np.atleast_1d(grid.scale).tolist()
            tensor.quantization = table(
                "QuantizationParameters",
                scale=scales,
                zeroPoint=[grid.zero_point] * len(scales),
                quantizedDimension=grid.axis,
            )
        self.graph.tensors.append(tensor)
        return index

    def input(self, values, grid=None):
        self.input_values.append(values)
        self.graph.inputs.append(self.tensor(values.dtype, grid, values.shape))
        return self.graph.inputs[-1]

    def constant(self, values, grid=None):
        self.buffers.append(table("Buffer", data=np.frombuffer(values.tobytes(), np.uint8)))
        return self.tensor(values.dtype, grid, values.shape, len(self.buffers) - 1)

    def integers(self, values):
        return self.constant(np.array(values, np.int32))

    def apply(self, operator, inputs, outputs, settings=None):
        """Returns the first output. An input of None is omitted."""
        number = getattr(schema.BuiltinOperator, operator)
        self.codes.append(table("OperatorCode", builtinCode=number, deprecatedBuiltinCode=min(number, 127)))
        inputs = [-1 if tensor is None else tensor for tensor in inputs]
        node = table("Operator", opcodeIndex=len(self.codes) - 1, inputs=inputs, outputs=list(outputs))
        if settings:
            node.builtinOptions = settings
            node.builtinOptionsType = getattr(schema.BuiltinOptions, type(settings).__name__[:-1])
        self.graph.operators.append(node)
        return outputs[0]

    def finish(self, outputs=None):
        """Returns the file's bytes. The outputs are by default those of the last operator."""
        self.graph.outputs = list(outputs or self.graph.operators[-1].outputs)
        shapes = {t["index"]: t["shape"].tolist() for t in open_model(self._serialize()).get_tensor_details()}
        for index, tensor in enumerate(self.graph.tensors):
            tensor.shape = shapes[index]
        return self._serialize()

    def _serialize(self):
        model = table(
            "Model", version=3, operatorCodes=self.codes, subgraphs=[self.graph], buffers=self.buffers
        )
        builder = flatbuffers.Builder()
        builder.Finish(model.Pack(builder), b"TFL3")
        return bytes(builder.Output())
