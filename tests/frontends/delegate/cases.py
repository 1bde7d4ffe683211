"""Seeded one-operator models with awkward shapes and parameters.

    cases.py FOLDER

writes each as OPERATOR-kind-seed.tflite, with its inputs (.in0.npy, ...) and the outputs of LiteRT's
reference kernels (.out0.npy, ...). The environment selects the cases, here and in operators_test.py:

    RUNG_CASES       a regular expression for OPERATOR or OPERATOR-kind, such as 'ADD|CONV_2D-u?int8'
    RUNG_CASE_SEED   the first seed (0)
    RUNG_CASE_COUNT  how many seeds for each operator and kind (1)
"""

import os
import re
import sys
import zlib
from dataclasses import dataclass
from pathlib import Path

import arithmetic_cases  # noqa: F401
import chain_cases  # noqa: F401
import edge_cases  # noqa: F401
import movement_cases  # noqa: F401
import numpy as np
import window_cases  # noqa: F401
from draw import GENERATORS, Draw
from model_builder import infer, open_model


@dataclass
class Case:
    model: bytes
    inputs: list[np.ndarray]
    tolerance: float


def selected():
    """Returns (operator, kind, seed) for each case that the environment asks for."""
    pattern = re.compile(os.environ.get("RUNG_CASES", ".*"))
    first, count = int(os.environ.get("RUNG_CASE_SEED", 0)), int(os.environ.get("RUNG_CASE_COUNT", 1))
    keys = [
        key for key in sorted(GENERATORS) if pattern.fullmatch(key[0]) or pattern.fullmatch("-".join(key))
    ]
    if not keys or count < 1:
        raise ValueError("RUNG_CASES and RUNG_CASE_COUNT select no case")
    return [(*key, seed) for key in keys for seed in range(first, first + count)]


def generate(operator, kind, seed):
    function, tolerance = GENERATORS[operator, kind]
    draw = Draw(operator, kind, np.random.default_rng([zlib.crc32(f"{operator}-{kind}".encode()), seed]))
    function(draw)
    return Case(draw.finish(), draw.input_values, tolerance)


def dump(folder):
    folder.mkdir(parents=True, exist_ok=True)
    for key in selected():
        name, case = "-".join(map(str, key)), generate(*key)
        (folder / f"{name}.tflite").write_bytes(case.model)
        for role, arrays in ("in", case.inputs), ("out", infer(open_model(case.model), case.inputs)):
            for index, array in enumerate(arrays):
                np.save(folder / f"{name}.{role}{index}.npy", array)


if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    dump(Path(sys.argv[1]))
