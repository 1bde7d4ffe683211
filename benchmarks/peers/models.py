#!/usr/bin/env python3
"""Times .tflite models in LiteRT's interpreter on rung's delegate, another external delegate and XNNPACK.

    models.py build/release/librung_delegate.so *.tflite --peer other_delegate.so
    models.py build/release/librung_delegate.so *.tflite --option backend=vulkan --start-up 0

Latency is the median time to set the inputs, invoke and get the outputs, over alternating rounds. Nodes that
a delegate leaves run on LiteRT's optimized CPU kernels.

Start-up is the time to load the delegate, open the model and run it once, in a new process, less the OpenCL
driver's own time to start, compile and run one trivial kernel. Cold, the caches of PoCL, Mesa and NVIDIA's
driver are empty; warm, they hold what the cold start left. rung has no cache of its own unless --cache-dir
asks for it. A ratio is the other's time over rung's, so more is better for rung.
"""

import argparse
import json
import multiprocessing
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType, load_delegate
from trivial_kernel import run_trivial_kernel

TURN_SECONDS = 0.1
DRIVER_CACHES = ["POCL_CACHE_DIR", "MESA_SHADER_CACHE_DIR", "CUDA_CACHE_PATH", "XDG_CACHE_HOME"]
Table = dict[str, list[float]]  # For each model, a time for each contestant.


@dataclass
class Contestant:
    name: str
    library: Path | None = None  # Without one it is XNNPACK.
    options: dict[str, str] = field(default_factory=dict)
    threads: int = 1

    def open(self, model: Path) -> Callable[[], None]:
        """Returns a function that runs the model once on seeded data."""
        delegates = [load_delegate(str(self.library.resolve()), self.options)] if self.library else []
        resolver = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES if delegates else OpResolverType.BUILTIN
        interpreter = Interpreter(
            str(model),
            experimental_delegates=delegates,
            experimental_op_resolver_type=resolver,
            num_threads=self.threads,
        )
        interpreter.allocate_tensors()
        if all(node["op_name"] != "DELEGATE" for node in interpreter._get_ops_details()):
            raise RuntimeError(f"{self.name} takes no node of {model.name}")
        inputs = {detail["index"]: sample(detail) for detail in interpreter.get_input_details()}
        outputs = [detail["index"] for detail in interpreter.get_output_details()]

        def run() -> None:
            for index, value in inputs.items():
                interpreter.set_tensor(index, value)
            interpreter.invoke()
            for index in outputs:
                interpreter.get_tensor(index)

        return run


def sample(detail: dict[str, Any]) -> Any:
    """Wide integers are likely to be indices or masks, so they are 0 or 1."""
    dtype, uniform = np.dtype(detail["dtype"]), np.random.default_rng(0).random(detail["shape"])
    values = uniform if dtype.kind == "f" else (uniform * (256 if dtype.itemsize == 1 else 2)).astype(int)
    return values.astype(dtype)


def seconds_of(function: Callable[[], object]) -> float:
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def latencies(
    contestants: list[Contestant], model: Path, rounds: int, turn: float = TURN_SECONDS
) -> list[float]:
    runs = [contestant.open(model) for contestant in contestants]
    times: list[list[float]] = [[] for _ in runs]
    for _ in range(rounds):
        for run, record in zip(runs, times, strict=True):
            time.sleep(turn)  # The last contestant's threads may still be spinning.
            run()
            end = time.perf_counter() + turn
            while len(record) < 5 or time.perf_counter() < end:
                record.append(seconds_of(run))
    return [1e3 * statistics.median(record) for record in times]


def start_seconds(contestant: Contestant | None, model: Path, cache: str) -> float:
    """With no contestant, the driver's time alone. Runs in a new process."""
    os.environ.update(dict.fromkeys(DRIVER_CACHES, cache))
    if contestant is None:
        return seconds_of(run_trivial_kernel)
    alive = []  # Tearing down is not timed.

    def start() -> None:
        alive.append(contestant.open(model))
        alive[0]()

    return seconds_of(start)


def in_new_process(function: Callable[..., Any], *arguments: object) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def cold_and_warm(contestant: Contestant | None, model: Path) -> list[float]:
    with tempfile.TemporaryDirectory() as cache:
        if contestant and "cache_dir" in contestant.options:
            contestant = replace(contestant, options=contestant.options | {"cache_dir": f"{cache}/rung"})
        return [in_new_process(start_seconds, contestant, model, cache) for _ in range(2)]


def print_table(title: str, contestants: list[Contestant], table: Table) -> None:
    names = [contestant.name for contestant in contestants]
    header = [title, *names, *(f"{name} / rung" for name in names[1:])]
    lines, all_ratios = [header, ["---"] * len(header)], []
    for model, row in table.items():
        ratios = ["-"] * (len(row) - 1)
        if min(row) > 0:  # A start that is no longer than the driver's own has no ratio.
            all_ratios.append([other / row[0] for other in row[1:]])
            ratios = [f"{ratio:.2f}" for ratio in all_ratios[-1]]
        lines.append([model, *(f"{value:.3f}" for value in row), *ratios])
    if means := [f"{statistics.geometric_mean(column):.2f}" for column in zip(*all_ratios, strict=True)]:
        lines.append([f"Geometric mean of {len(all_ratios)}", *[""] * len(names), *means])
    print("".join(f"| {' | '.join(line)} |\n" for line in lines), flush=True)


def report_start_up(delegates: list[Contestant], models: list[Path], rounds: int, on_opencl: bool) -> None:
    driver = []
    starts: dict[str, list[list[list[float]]]] = {model.stem: [] for model in models}
    for model in models * rounds:
        driver.append(cold_and_warm(None, model) if on_opencl else [0.0, 0.0])
        starts[model.stem].append([cold_and_warm(delegate, model) for delegate in delegates])
    for state, name in enumerate(["Cold", "Warm"]):
        own = float(np.median(driver, axis=0)[state])
        table = {stem: (np.median(times, axis=0)[:, state] - own).tolist() for stem, times in starts.items()}
        print_table(f"{name} start, s, less the driver's {own:.3f}", delegates, table)


def device_of(delegate: Path, options: dict[str, str]) -> Any:
    """As the rung program beside the delegate describes it."""
    devices = json.loads(subprocess.check_output([delegate.resolve().with_name("rung"), "devices", "--json"]))
    return [device for device in devices if device["backend"] == options["backend"]][
        int(options.get("device", 0))
    ]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("delegate", type=Path, help="librung_delegate.so")
    parser.add_argument("models", type=Path, nargs="+")
    parser.add_argument("--peer", type=Path, help="another external delegate")
    parser.add_argument("--option", action="append", default=[], metavar="KEY=VALUE", help="for rung")
    parser.add_argument("--peer-option", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument(
        "--cache-dir", action="store_true", help="give rung a new cache_dir for each cold start"
    )
    parser.add_argument(
        "--threads", type=int, default=len(os.sched_getaffinity(0)), help="for LiteRT's own kernels"
    )
    parser.add_argument("--rounds", type=int, default=7, help="of latency; 0 for none")
    parser.add_argument("--start-up", type=int, default=1, metavar="ROUNDS", help="0 for none")
    parser.add_argument("--json", type=Path, help="also write the latencies here, for benchmarks/charts.py")
    args = parser.parse_args()

    def contestant(name: str, library: Path, words: list[str]) -> Contestant:
        return Contestant(name, library, dict(word.partition("=")[::2] for word in words), args.threads)

    rung = contestant("rung", args.delegate, ["backend=opencl", *args.option])
    peers = [contestant("peer", args.peer, args.peer_option)] if args.peer else []
    if args.rounds > 0:
        everyone = [rung, *peers, Contestant("XNNPACK", threads=args.threads)]
        table = {model.stem: in_new_process(latencies, everyone, model, args.rounds) for model in args.models}
        print_table(f"Latency, ms, {args.threads} threads", everyone, table)
        if args.json:
            names = [contestant.name for contestant in everyone]
            results = {
                "device": device_of(args.delegate, rung.options),
                "contestants": names,
                "latency_ms": table,
            }
            args.json.write_text(json.dumps(results, indent=1))
    if args.start_up > 0:
        if args.cache_dir:
            rung.options["cache_dir"] = ""
        report_start_up([rung, *peers], args.models, args.start_up, rung.options["backend"] == "opencl")


if __name__ == "__main__":
    main()
