#!/usr/bin/env python3
"""Times rung beside other runtimes, in alternating rounds, and prints a Markdown table.

    compare.py --backends opencl --peers torch-cpu tensorflow=/path/to/its/python
    compare.py --backends opencl vulkan --peers torch-cuda torch-compile litert-kernel litert-run
    compare.py --products 1x4096x4096 512x4096x4096 --peers clblast xnnpack torch-int8 torch-half

A cell is the median over the rounds, with the data already on the device. Each peer_*.py says what it
measures. A contestant that fails loses only its own cell, and makes the exit status 1.
"""

import argparse
import json
import math
import os
import select
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from workloads import PRODUCT, WORKLOADS

# For each peer: its module, the variant of it, and the workloads it has.
PEERS = {
    "tensorflow": ("peer_tensorflow", "CPU", list(WORKLOADS)),
    "torch-cpu": ("peer_torch", "cpu", list(WORKLOADS)),
    "torch-cuda": ("peer_torch", "cuda", list(WORKLOADS)),
    "torch-compile": ("peer_torch", "compile", list(WORKLOADS)),
    "litert-kernel": ("peer_litert", "kernel", ["fake-quant"]),
    "litert-run": ("peer_litert", "run", ["fake-quant"]),
    "clblast": ("peer_clblast", "SGEMM", [PRODUCT]),
    "xnnpack": ("peer_xnnpack", "XNNPACK", [PRODUCT]),
    "torch-int8": ("peer_torch", "int8", [PRODUCT]),
    "torch-half": ("peer_torch", "half", [PRODUCT]),
}
PEER_ENVIRONMENT = {
    # The CPU peers allocate their output in every call. With these glibc reuses the pages, so that
    # page faults are not counted against them.
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TRIM_THRESHOLD_": str(2**40),
    "TORCHINDUCTOR_COMPILE_THREADS": "1",  # Starting the pool takes longer than these few kernels.
}
Result = dict[str, Any]
Size = tuple[int, ...]  # M, K and N for a product; otherwise only the number of elements.


def describe(name: str, size: Size) -> str:
    if name == PRODUCT:
        return "x".join(map(str, size))
    return f"{math.prod(WORKLOADS[name].shape(*size)) / 2**20:.3g}M"


def bench_arguments(name: str, size: Size, folder: str) -> list[str]:
    """Returns the operation, inputs and attributes for `rung bench`. Constants are saved in the folder."""
    if name == PRODUCT:
        m, k, n = size
        inputs = [f"f32:{m}x{k}", f"i8:{k}x{n}", f"f32:{n}", f"i32:{n}"]
        bounds = ["rhs_quantization_min_val=-128", "rhs_quantization_max_val=127"]
        return ["UniformQuantizedDotHybrid", *inputs, "rhs_quantization_axis=1", *bounds]
    workload = WORKLOADS[name]
    words = [workload.op, f"{workload.input_type}:{'x'.join(map(str, workload.shape(*size)))}"]
    for key, value in workload.constants.items():
        words.append(f"{folder}/{key}.npy")
        np.save(words[-1], value)
    return words + [f"{key}={value}" for key, value in workload.attributes.items()]


class Rung:
    def __init__(self, program: Path, backend: str, timeout: float) -> None:
        self.name, self.program, self.backend, self.timeout = f"rung {backend}", program, backend, timeout

    def measure(self, name: str, size: Size) -> Result:
        with tempfile.TemporaryDirectory() as folder:
            command = [str(self.program), "bench", *bench_arguments(name, size, folder)]
            command += ["--json", "--backend", self.backend]
            done = subprocess.run(command, capture_output=True, text=True, timeout=self.timeout)
        if done.returncode:
            raise RuntimeError(f"exit status {done.returncode}\n{done.stderr}")
        return dict(json.loads(done.stdout))


class Peer:
    """A worker process, started on demand. It is restarted after a failure, but not after a timeout."""

    def __init__(self, specification: str, timeout: float) -> None:
        self.name, _, python = specification.partition("=")
        module, variant, self.workloads = PEERS[self.name]
        self.command = [python or sys.executable, str(Path(__file__).with_name("worker.py")), module, variant]
        self.timeout = timeout
        self.process: subprocess.Popen[bytes] | None = None
        self.timed_out = False

    def has(self, name: str, size: Size) -> bool:
        if name == PRODUCT and self.name == "torch-int8":
            m, k, n = size
            return m > 16 and k % 8 == 0 and n % 8 == 0  # torch._int_mm refuses the rest.
        return name in self.workloads

    def measure(self, name: str, size: Size) -> Result:
        if self.timed_out:
            raise RuntimeError("it timed out earlier")
        if self.process is None:
            self.log = tempfile.TemporaryFile()
            pipe, environment = subprocess.PIPE, PEER_ENVIRONMENT | dict(os.environ)
            self.process = subprocess.Popen(self.command, 0, None, pipe, pipe, self.log, env=environment)
        assert self.process.stdin and self.process.stdout
        try:
            self.process.stdin.write(json.dumps([name, *size]).encode() + b"\n")
            self.timed_out = not select.select([self.process.stdout], [], [], self.timeout)[0]
            if not self.timed_out and (reply := self.process.stdout.readline()):
                return dict(json.loads(reply))
        except BrokenPipeError:
            pass
        self.stop()
        self.log.seek(0)
        reason = f"no answer in {self.timeout:g} s" if self.timed_out else "the worker ended"
        raise RuntimeError(f"{reason}\n{self.log.read()[-1500:].decode(errors='replace')}")

    def stop(self) -> None:
        if self.process:
            self.process.kill()
            self.process.wait()
            self.process = None


def measure_row(
    rungs: list[Rung], peers: list[Peer], name: str, size: Size, rounds: int
) -> dict[str, list[Result]]:
    """Returns the rounds of each contestant that has the workload; none, if it failed."""
    peers = [peer for peer in peers if peer.has(name, size)]
    contestants: list[Rung | Peer] = [*rungs, *peers]
    failed = set()

    def attempt(contestant: Rung | Peer) -> Result:
        try:
            return {} if contestant in failed else contestant.measure(name, size)
        except (OSError, RuntimeError, ValueError, subprocess.TimeoutExpired) as error:
            print(f"{contestant.name} failed on {name}, {describe(name, size)}: {error}", file=sys.stderr)
            failed.add(contestant)
            return {}

    with ThreadPoolExecutor() as pool:  # The peers start, compile and warm up side by side, untimed.
        pool.map(attempt, peers)
    results = [{c: attempt(c) for c in contestants} for _ in range(rounds)]
    return {c.name: [] if c in failed else [result[c] for result in results] for c in contestants}


def median(results: list[Result], key: str = "median_us") -> float:
    return statistics.median(float(result[key]) for result in results)


def cell(results: list[Result] | None, fastest_rung: float | None) -> str:
    if not results:
        return "" if results is None else "failed"
    time = median(results)
    text = f"{time:.1f}" if time < 100 else f"{time:,.0f}"
    if results[0].get("copy_median_us"):
        return f"{text} ({median(results, 'copy_median_us') / time:.0%})"
    return f"{text} ({time / fastest_rung:.2f}x)" if fastest_rung else text


def parse_arguments() -> argparse.Namespace:
    def count(text: str) -> int:
        value = int(float(text[:-1]) * 2**20) if text.endswith("M") else int(text)
        if value < 1:
            raise ValueError(text)
        return value

    def product(text: str) -> Size:
        m, k, n = map(count, text.split("x"))
        return m, k, n

    def peer(text: str) -> str:
        if text.partition("=")[0] not in PEERS:
            raise argparse.ArgumentTypeError(f"{text} is not one of {', '.join(PEERS)}")
        return text

    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add = parser.add_argument
    program = Path(__file__).resolve().parent.parent.parent / "build" / "release" / "rung"
    add("--rung", type=Path, default=program, help="default: build/release/rung")
    add("--backends", nargs="*", default=["opencl"], metavar="NAME", help="default: opencl")
    add("--peers", nargs="*", type=peer, default=[], metavar="NAME[=PYTHON]", help=", ".join(PEERS))
    add("--cases", nargs="+", choices=WORKLOADS, default=WORKLOADS, metavar="NAME", help="\n".join(WORKLOADS))
    add("--sizes", nargs="+", type=count, default=[2**22, 2**26], metavar="ELEMENTS", help="default: 4M 64M")
    add("--products", nargs="+", type=product, metavar="MxKxN", help="time only these matrix products")
    add("--rounds", type=count, default=3, help="default: 3")
    add("--timeout", type=float, default=90, metavar="SECONDS", help="for one measurement; default: 90")
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    rungs = [Rung(arguments.rung.resolve(), backend, arguments.timeout) for backend in arguments.backends]
    peers = [Peer(specification, arguments.timeout) for specification in arguments.peers]
    columns = [rung.name for rung in rungs] + [peer.name for peer in peers]
    devices: dict[str, str] = {}
    complete = True
    if arguments.products:
        heading, cases = "MxKxN", [(PRODUCT, size) for size in arguments.products]
    else:
        heading, cases = "Elements", [(name, (n,)) for n in arguments.sizes for name in arguments.cases]
    print(f"| Case | {heading} |", " | ".join(columns), "|\n|---" + "|--:" * (len(columns) + 1) + "|")
    try:
        for name, size in cases:
            row = measure_row(rungs, peers, name, size, arguments.rounds)
            fastest = min((median(row[rung.name]) for rung in rungs if row[rung.name]), default=None)
            cells = [cell(row.get(column), fastest) for column in columns]
            print("|", " | ".join([name, describe(name, size), *cells]), "|", flush=True)
            devices |= {column: results[0]["device"] for column, results in row.items() if results}
            complete &= all(row.values())
    finally:
        for peer in peers:
            peer.stop()
    print("\nMicroseconds. In parentheses: for rung, its speed as a share of a copy kernel's; for a peer,")
    unit = "" if arguments.products else " M is 2^20."
    print(f"its time as a multiple of rung's on the faster back end.{unit}\n")
    for column, device in devices.items():
        print(f"- {column}: {device}")
    return 0 if complete else 1


if __name__ == "__main__":
    sys.exit(main())
