"""What the scripts that record test cases from other runtimes have in common.

A case file is a JSON list with one case a line:

    {"name": ..., "op": ..., "attributes": {NAME: TEXT}, "inputs": [TENSOR, ...], "output": TENSOR}

TEXT is the value as typed on rung's command line. A TENSOR is {"type": ..., "shape": [...], "hex": ...},
with its little-endian, row-major bytes in hexadecimal.
"""

import argparse
import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]
Case = dict[str, Any]


def f32(values: ArrayLike) -> Array:
    return np.asarray(values, np.float32)


def i32(values: ArrayLike) -> Array:
    return np.asarray(values, np.int32)


def with_neighbours(values: ArrayLike) -> Array:
    """Returns the values as float32, then the float below each, then the float above each."""
    x = f32(values).ravel()
    return np.concatenate([x, np.nextafter(x, f32(-np.inf)), np.nextafter(x, f32(np.inf))])


def interleave(channels: Sequence[Array], shape: Sequence[int], axis: int) -> Array:
    """Builds a tensor whose slice `c` along `axis` holds the leading values of `channels[c]`."""
    rest = [size for i, size in enumerate(shape) if i != axis]
    return np.stack([np.resize(channel, rest) for channel in channels], axis)


def make_case(
    name: str, op: str, attributes: Mapping[str, object], inputs: Sequence[Array], output: Array
) -> Case:
    def text(value: object) -> str:
        if isinstance(value, bool):
            return str(value).lower()
        return f"{float(np.float32(value)):.9g}" if isinstance(value, float | np.floating) else str(value)

    def tensor(x: Array) -> dict[str, object]:
        data = x.astype(x.dtype.newbyteorder("<")).tobytes()
        return {"type": x.dtype.name, "shape": list(x.shape), "hex": data.hex()}

    return {
        "name": name,
        "op": op,
        "attributes": {key: text(value) for key, value in attributes.items()},
        "inputs": [tensor(x) for x in inputs],
        "output": tensor(output),
    }


def argument_parser(description: str | None, file_name: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    default = Path(__file__).resolve().parents[1] / "tests" / "data" / file_name
    parser.add_argument("--output", type=Path, default=default, help=f"default: tests/data/{file_name}")
    parser.add_argument("--seed", type=int, default=1, help="default: 1")
    return parser


def write_cases(path: Path, cases: Iterable[Case]) -> None:
    lines = [json.dumps(case, separators=(",", ":")) for case in cases]
    path.write_text("[\n" + ",\n".join(lines) + "\n]\n")
    print(f"{path}: {len(lines)} cases, {path.stat().st_size} bytes")


def one_operator_model(
    schema: Any,
    operator: str,
    size: int,
    output_type: str = "FLOAT32",
    options: Any = None,
    quantization: Any = None,
) -> bytes:
    """Serializes a .tflite model that applies one builtin operator to a float32 vector.

    `schema` is the runtime's own `schema_py_generated` module; `options` and the output's `quantization`
    are objects from it.
    """
    import flatbuffers

    def table(kind: str, **fields: object) -> Any:
        result = getattr(schema, kind + "T")()
        vars(result).update(fields)
        return result

    code = getattr(schema.BuiltinOperator, operator)
    node = table("Operator", inputs=[0], outputs=[1])
    if options is not None:
        node.builtinOptions = options
        node.builtinOptionsType = getattr(schema.BuiltinOptions, type(options).__name__.removesuffix("T"))
    tensors = [
        table("Tensor", shape=[size], type=schema.TensorType.FLOAT32),
        table(
            "Tensor", shape=[size], type=getattr(schema.TensorType, output_type), quantization=quantization
        ),
    ]
    model = table(
        "Model",
        version=3,
        operatorCodes=[table("OperatorCode", builtinCode=code, deprecatedBuiltinCode=code)],
        subgraphs=[table("SubGraph", tensors=tensors, inputs=[0], outputs=[1], operators=[node])],
        buffers=[table("Buffer")],
    )
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def invoke(interpreter: Any, x: Array) -> Array:
    """Runs a model from `one_operator_model` in a TFLite or LiteRT interpreter."""
    interpreter.allocate_tensors()
    interpreter.set_tensor(0, x.ravel())
    interpreter.invoke()
    return np.reshape(interpreter.get_tensor(1), x.shape)
