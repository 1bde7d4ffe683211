"""rung_sweep_worker as an object, and the least times that its device allows."""

import json
import math
import subprocess
from pathlib import Path
from typing import Any

Json = dict[str, Any]
LEAST_BYTES, MOST_BYTES = 1 << 14, 1 << 29
# So many empty dispatches in a row show what the driver takes between two steps.
CHAIN = 50


class Worker:
    def __init__(self, program: Path, backend: str, device: int, seconds: float) -> None:
        self.command, self.seconds = [str(program), backend, str(device)], seconds
        self.process: subprocess.Popen[str] | None = None

    def ask(self, **request: object) -> Json:
        """A worker that has died is started again for the next request."""
        if not self.process or self.process.poll() is not None:
            self.process = subprocess.Popen(
                self.command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
            )
        assert self.process.stdin and self.process.stdout
        print(json.dumps({"seconds": self.seconds} | request), file=self.process.stdin, flush=True)
        if not (line := self.process.stdout.readline()):
            raise RuntimeError(f"the worker ended with status {self.process.wait()}")
        reply: Json = json.loads(line)
        if "error" in reply:
            raise RuntimeError(reply["error"])
        return reply

    def close(self) -> None:
        if self.process:
            self.process.communicate()


class Floors:
    def __init__(self, worker: Worker) -> None:
        self.worker = worker
        peak, floats = worker.ask(), worker.ask(floats=True)
        self.device = {key: peak[key] for key in ("device", "driver", "software")}
        self.operations_per_us: float = peak["operations"] / peak["median_us"]
        self.float_operations_per_us: float = floats["operations"] / floats["median_us"]
        self.measured: dict[str, dict[int, float]] = {"copy": {}, "transfer": {}}
        self.dispatch_us = self.at("copy", 1)  # A copy of one vector.
        self.step_us: float = worker.ask(dispatches=CHAIN)["median_us"] / CHAIN

    def at(self, kind: str, size: int) -> float:
        if size not in self.measured[kind]:
            self.measured[kind][size] = self.worker.ask(**{kind: size})["median_us"]
        return self.measured[kind][size]

    def moving(self, kind: str, size: int) -> float:
        """The time of a "copy" on the device or a "transfer" to and from it, between two powers of two."""
        if size <= LEAST_BYTES:
            return self.at(kind, 1)
        low = 1 << int(math.log2(min(size, MOST_BYTES - 1)))
        below, above = self.at(kind, low), self.at(kind, 2 * low)
        return below + (above - below) * (size - low) / low

    def of(self, copy_us: float, operations: int, is_float: bool) -> tuple[float, str]:
        """The floor in microseconds, and what sets it."""
        return max(
            (self.dispatch_us, "dispatch"),
            (copy_us if copy_us > 2 * self.dispatch_us else 0, "bandwidth"),
            (
                operations / (self.float_operations_per_us if is_float else self.operations_per_us),
                "arithmetic",
            ),
        )

    def facts(self) -> Json:
        rates = {
            "dispatch_us": self.dispatch_us,
            "step_us": self.step_us,
            "operations_per_us": self.operations_per_us,
            "float_operations_per_us": self.float_operations_per_us,
        }
        return self.device | rates | {f"{kind}_us": sorted(t.items()) for kind, t in self.measured.items()}
