#!/usr/bin/env python3
"""Times operations, builder layers, LiteRT operators and models through each interface, worst gap first.

    sweep.py build/release --backend opencl --peer libtflite_gpu_delegate.so --json sweep.json
    sweep.py build/release --backend opencl --interface cxx --case 'layer/move|DEPTHWISE'
    sweep.py build/release --backend opencl --interface cxx --case model/unet --steps

cxx and cli are by the device's clock, with the data resident. c, python and delegate are by the host's,
between the host's arrays. python needs the package installed.

The floor is the greatest of a copy of the case's bytes, timed in turns with it, its operations at the peak
rate of bytes or of floats, and one empty dispatch. A whole model's is the sum of its steps', each at
least an empty dispatch in a row of them. Between the host's arrays it is also at least their transfer. The
gap is the time over the floor, and % its inverse: for a layer that moves data, its share of copy speed. Each
peer's time is followed by its ratio to rung's.
"""

import argparse
import json
import os
import re
import sys
import tempfile
from contextlib import closing
from itertools import product
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path += [str(ROOT / "benchmarks/peers"), str(ROOT / "tests/frontends/delegate")]

from floors import Floors, Json, Worker  # noqa: E402
from interfaces import InterpreterHost, in_python, on_command_line  # noqa: E402
from litert_cases import litert_cases  # noqa: E402
from models import Contestant  # noqa: E402
from sweep_cases import Case, builder_cases  # noqa: E402

INTERFACES = ["cxx", "c", "python", "cli", "delegate"]
PLANS = {f"plan/{g}/{n}": (g, n) for g, n in product(["chain", "residual", "alive"], [1000, 10000, 100000])}
STAGES = ["build_ms", "schedule_ms", "memory_ms", "kernels_ms"]


class Sweep:
    """Of one back end."""

    def __init__(self, args: argparse.Namespace, backend: str, folder: Path) -> None:
        self.args, self.backend, self.model = args, backend, folder / "model.tflite"
        self.worker = Worker(args.build / "rung_sweep_worker", backend, args.device, args.seconds)
        self.floors, self.host = Floors(self.worker), InterpreterHost()
        threads, options = len(os.sched_getaffinity(0)), {"backend": backend, "device": str(args.device)}
        self.delegate = Contestant("rung", args.build / "librung_delegate.so", options, threads)
        self.peers = [Contestant("XNNPACK", threads=threads)]
        if args.peer:
            options = dict(word.partition("=")[::2] for word in args.peer_option)
            self.peers.insert(0, Contestant("peer", args.peer, options, threads))

    def close(self) -> None:
        self.host.close()
        self.worker.close()

    def work_of(self, case: Case, resident: Json) -> Json:
        """The case's bytes, operations and floor."""
        steps = resident["steps"]
        for step in steps:
            step["is_float"] = step["output"].startswith("float") and "Hybrid" not in step["kinds"]
            copy_us = self.floors.moving("copy", step["bytes"])
            step["floor_us"] = self.floors.of(copy_us, step["operations"], step["is_float"])[0]
        size, operations = resident["bytes"], sum(step["operations"] for step in steps)
        if case.name.startswith("model/"):
            size, bound = sum(step["bytes"] for step in steps), "steps"
            floor = sum(max(step["floor_us"], self.floors.step_us) for step in steps)
        else:
            floor, bound = self.floors.of(
                resident["copy_us"], operations, any(step["is_float"] for step in steps)
            )
        return {"bytes": size, "operations": operations, "floor_us": floor, "bound": bound}

    def peer_times(self) -> Json:
        times = {}
        for peer in self.peers:
            try:
                times[peer.name] = self.host.time(peer, self.model, self.args.seconds)
            except RuntimeError:
                continue  # It does not take the model.
        return times

    def through(self, interface: str, case: Case, request: Json, resident: Json) -> Json:
        args = self.args
        if interface == "cxx":
            unfused = (
                {f"{resident['unfused_dispatches']} dispatches": resident["unfused_us"]}
                if case.beside_unfused
                else {}
            )
            return {key: resident.get(key) for key in ("median_us", "dispatches", "steps")} | {
                "peers": unfused
            }
        if interface == "c":
            return self.worker.ask(interface="c", **request)
        if interface == "python":
            return {"median_us": in_python(case, self.model, self.backend, args.device, args.seconds)}
        if interface == "cli":
            return {
                "median_us": on_command_line(case, self.model, args.build / "rung", self.backend, args.device)
            }
        return {
            "median_us": self.host.time(self.delegate, self.model, args.seconds),
            "peers": self.peer_times(),
        }

    def rows(self, case: Case, interfaces: list[str]) -> list[Json]:
        request: Json = {"layers": case.layers, "unfused": case.beside_unfused}
        if case.model:
            self.model.write_bytes(case.model())
            request = {"model": str(self.model)}
        rows: list[Json] = [{"case": case.name, "backend": self.backend, "interface": i} for i in interfaces]
        try:
            resident = self.worker.ask(**request)
        except RuntimeError as error:
            return [row | {"error": str(error)} for row in rows]
        work = self.work_of(case, resident)
        for row in rows:
            try:
                row |= work | self.through(row["interface"], case, request, resident)
            except (RuntimeError, ValueError, ImportError) as error:
                row["error"] = str(error)
                continue
            if row["interface"] not in ("cxx", "cli"):
                transfer = self.floors.moving("transfer", resident["port_bytes"])
                row["floor_us"], row["bound"] = max((row["floor_us"], row["bound"]), (transfer, "transfer"))
            row["gap"] = row["median_us"] / row["floor_us"]
        return rows


def print_report(report: Json, with_steps: bool) -> None:
    for backend, facts in report["devices"].items():
        print(
            f"{backend}: {facts['device']}{', a CPU driver' if facts['software'] else ''}; {facts['driver']}"
        )
        dispatch = f"dispatch {facts['dispatch_us']:.1f} us, or {facts['step_us']:.1f} in a row"
        peaks = (facts[key] / 1e3 for key in ("operations_per_us", "float_operations_per_us"))
        print("  peak {:.0f} GOP/s, or {:.0f} in floats, ".format(*peaks) + dispatch)
    print(f"\n{'gap':>7}{'%':>5}{'us':>11}{'floor':>10} {'set by':11}{'back end':9}{'through':9}case")
    for row in report["rows"]:
        where = f"{row['backend']:9}{row['interface']:9}{row['case']}"
        if "error" in row:
            print(f"{'failed':45}{where}: {row['error']}")
            continue
        time, gap = row["median_us"], row["gap"]
        peers = "".join(f"  [{name} {t:.1f}, {t / time:.2f}]" for name, t in row.get("peers", {}).items())
        share = f"{100 / gap:.0f}" if gap else "-"
        print(f"{gap:7.2f}{share:>5}{time:11.1f}{row['floor_us']:10.1f} {row['bound']:11}{where}{peers}")
        for step in row.get("steps", []) if with_steps else []:
            time, floor = step["median_us"], step["floor_us"]
            print(f"{time / floor:12.2f}{time:11.1f}{floor:10.1f}   {step['output']} {step['kinds']}")
    if report["plans"]:
        print("\n" + "".join(f"{column:>13}" for column in ["total_ms", *STAGES, "steps"]))
    for plan in report["plans"]:
        times = "".join(f"{plan[column]:13.1f}" for column in ["total_ms", *STAGES])
        print(f"{times}{plan['steps']:13} {plan['backend']:9}{plan['case']}")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("build", type=Path, help="the folder of rung_sweep_worker, rung and the delegate")
    parser.add_argument("--case", type=re.compile, default="", help="a regular expression, sought in names")
    parser.add_argument("--interface", nargs="+", choices=INTERFACES, default=INTERFACES)
    parser.add_argument("--backend", nargs="+", choices=["opencl", "vulkan"], default=["opencl", "vulkan"])
    parser.add_argument("--device", type=int, default=0)
    parser.add_argument("--models", nargs="+", type=Path, default=[], help="more .tflite files")
    parser.add_argument("--peer", type=Path, help="another external delegate")
    parser.add_argument("--peer-option", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--seconds", type=float, default=0.04, help="for each figure")
    parser.add_argument("--json", type=Path, help="also write the results here")
    parser.add_argument("--steps", action="store_true", help="show each step of a cxx case")
    parser.add_argument("--list", action="store_true", help="only name the cases")
    parser.add_argument("--save-models", type=Path, metavar="FOLDER", help="only write the cases' models")
    return parser.parse_args()


def main() -> int:
    args = parse_arguments()
    cases = [case for case in [*builder_cases(), *litert_cases(args.models)] if args.case.search(case.name)]
    cases = [case for case in cases if set(case.interfaces) & set(args.interface)]
    plans = [name for name in PLANS if args.case.search(name) and "cxx" in args.interface]
    if not cases and not plans:
        sys.exit("the filters select no case")
    if args.list:
        print(*(case.name for case in cases), *plans, sep="\n")
        return 0
    if args.save_models:
        args.save_models.mkdir(parents=True, exist_ok=True)
        for case in cases:
            if case.model:
                name = case.name.partition("/")[2].replace("/", "-")
                (args.save_models / f"{name}.tflite").write_bytes(case.model())
        return 0
    report: Json = {"devices": {}, "rows": [], "plans": []}
    for backend in args.backend:
        with tempfile.TemporaryDirectory() as folder, closing(Sweep(args, backend, Path(folder))) as sweep:
            for index, case in enumerate(cases):
                print(f"{backend} {index + 1}/{len(cases)} {case.name}", file=sys.stderr)
                report["rows"] += sweep.rows(case, [i for i in case.interfaces if i in args.interface])
            for name in plans:
                plan = sweep.worker.ask(plan=PLANS[name][0], size=PLANS[name][1])
                total = sum(plan[stage] for stage in STAGES)
                report["plans"].append({"case": name, "backend": backend, "total_ms": total} | plan)
            report["devices"][backend] = sweep.floors.facts()
    report["rows"].sort(key=lambda row: -row.get("gap", float("inf")))
    if args.json:
        args.json.write_text(json.dumps(report, indent=1))
    print_report(report, args.steps)
    return int(any("error" in row for row in report["rows"]))


if __name__ == "__main__":
    sys.exit(main())
