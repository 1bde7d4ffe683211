"""Times a case through Python, the command line and LiteRT's interpreter. Times are in microseconds."""

import importlib
import json
import multiprocessing
import statistics
import subprocess
import time
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from models import Contestant, latencies, sample, seconds_of
from sweep_cases import Case

DTYPES = {"f32": "float32", "f16": "float16", "i32": "int32", "i8": "int8"}
# By the end of an input's name.
PARAMETERS = {"min": -4, "max": 4, "scales": 0.05, "zero_points": 1, "num_bits": 8}


@cache
def python_device(backend: str, index: int) -> Any:
    return importlib.import_module("rung").Device(backend, index)


def operand(name: str, text: str) -> Any:
    kind, _, dims = text.partition(":")
    shape = [int(dim) for dim in dims.split("x") if dim]
    values = [value for end, value in PARAMETERS.items() if name.endswith(end)]
    return (
        np.full(shape, values[0], DTYPES[kind]) if values else sample({"dtype": DTYPES[kind], "shape": shape})
    )


def in_python(case: Case, model: Path, backend: str, index: int, seconds: float) -> float:
    device = python_device(backend, index)
    if case.model:
        compiled = device.load_model(model)
        call = partial(compiled, *(sample(vars(port)) for port in compiled.inputs))
    else:
        name, *words = case.layers[0].split()
        names = importlib.import_module("rung").operations()[name].split()
        inputs = list(map(operand, names, [word for word in words if "=" not in word]))
        compiled = device.compile(name, *inputs, **dict(word.split("=") for word in words if "=" in word))
        call = partial(compiled, inputs[0], out=compiled(inputs[0]))
    call()
    times: list[float] = []
    end = time.perf_counter() + seconds
    while len(times) < 5 or time.perf_counter() < end:
        times.append(seconds_of(call))
    return 1e6 * statistics.median(times)


def on_command_line(case: Case, model: Path, program: Path, backend: str, index: int) -> float:
    subject = [str(model)] if case.model else case.layers[0].split()
    command = [str(program), "bench", *subject, "--json", "--backend", backend, "--device", str(index)]
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode != 0:
        raise RuntimeError(result.stderr.strip())
    return float(json.loads(result.stdout)["median_us"])


class InterpreterHost:
    """Keeps the interpreters in another process, so that a peer's crash costs only one figure."""

    def __init__(self) -> None:
        self.pool: ProcessPoolExecutor | None = None

    def time(self, contestant: Contestant, model: Path, seconds: float) -> float:
        self.pool = self.pool or ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        try:
            return 1e3 * float(self.pool.submit(latencies, [contestant], model, 1, seconds).result()[0])
        except BrokenProcessPool:
            self.close()
            raise

    def close(self) -> None:
        if self.pool:
            self.pool.shutdown()
        self.pool = None
