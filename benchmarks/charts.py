#!/usr/bin/env python3
"""Draws the charts of docs/performance.md as SVG.

charts.py models models.json docs/models.svg       from peers/models.py --json
charts.py roofline sweep.json docs/roofline.svg    from sweep/sweep.py --json
"""

import argparse
import json
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

Json = dict[str, Any]
WIDTH, INK, FAINT = 720, "#222", "#ddd"
COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#555"]  # Distinct to colour-blind readers.


@dataclass
class LogAxis:
    """From the power of ten below the values to the one above, between two places on the page."""

    values: Sequence[float]
    start: float
    end: float

    def __post_init__(self) -> None:
        self.low = math.ceil(math.log10(min(self.values))) - 1
        self.high = math.floor(math.log10(max(self.values))) + 1

    def ticks(self) -> list[float]:
        return [10.0**power for power in range(self.low, self.high + 1)]

    def __call__(self, value: float) -> float:
        return self.start + (self.end - self.start) * (math.log10(value) - self.low) / (self.high - self.low)


class Chart:
    def __init__(
        self, height: int, title: str, device: str, is_software: bool, series: Iterable[str]
    ) -> None:
        self.root = ElementTree.Element(
            "svg", xmlns="http://www.w3.org/2000/svg", viewBox=f"0 0 {WIDTH} {height}"
        )
        self.root.attrib |= {"width": str(WIDTH), "font-family": "sans-serif", "font-size": "11", "fill": INK}
        self.add("title", title)
        self.add("rect", width=WIDTH, height=height, fill="white")
        self.add("text", title, x=12, y=22, font_size=14, font_weight="bold")
        self.add("text", f"A CPU driver, not a GPU: {device}" if is_software else device, x=12, y=40)
        for index, name in enumerate(series):
            self.add("rect", x=12 + 140 * index, y=51, width=10, height=10, fill=COLOURS[index])
            self.add("text", name, x=26 + 140 * index, y=60)

    def add(self, tag: str, text: str | None = None, **attributes: str | float) -> None:
        texts = {k.replace("_", "-"): v if isinstance(v, str) else f"{v:.4g}" for k, v in attributes.items()}
        ElementTree.SubElement(self.root, tag, texts).text = text

    def add_x_axis(self, x: LogAxis, top: float, bottom: float, label: str) -> None:
        for tick in x.ticks():
            self.add("line", x1=x(tick), x2=x(tick), y1=top, y2=bottom, stroke=FAINT)
            self.add("text", f"{tick:g}", x=x(tick), y=bottom + 14, text_anchor="middle")
        self.add("text", label, x=(x.start + x.end) / 2, y=bottom + 30, text_anchor="middle")

    def svg(self) -> str:
        ElementTree.indent(self.root, "")
        return ElementTree.tostring(self.root, "unicode") + "\n"


def models_chart(results: Json) -> Chart:
    names, table, device = results["contestants"], results["latency_ms"], results["device"]
    top, pitch = 72, 12 * len(names) + 10
    bottom = top + pitch * len(table)
    series = [f"{name}, on the CPU" if name == "XNNPACK" else name for name in names]
    where = f"{device['name']}, {device['backend']}"
    chart = Chart(bottom + 40, "Latency of models: shorter is better", where, device["software"], series)
    x = LogAxis([time for times in table.values() for time in times], 170, WIDTH - 90)
    chart.add_x_axis(x, top, bottom, "milliseconds, on a logarithmic scale")
    for row, (model, times) in enumerate(table.items()):
        chart.add("text", model, x=x.start - 8, y=top + pitch * (row + 0.5) + 4, text_anchor="end")
        for index, time in enumerate(times):
            y = top + pitch * row + 12 * index + 5
            chart.add("rect", x=x.start, y=y, width=x(time) - x.start, height=11, fill=COLOURS[index])
            ratio = f" ({time / times[0]:.1f} × rung)" if index else ""
            chart.add("text", f"{time:.3g}{ratio}", x=x(time) + 4, y=y + 9, font_size=10)
    return chart


def series_of(case: str) -> str:
    if case.startswith("model/"):
        return "whole models"
    return "depthwise" if "DEPTHWISE" in case else "convolutions" if "CONV" in case else "products"


def roofline_chart(report: Json, backend: str) -> Chart:
    """Of the integer cases that multiply, and are too large for a dispatch to be their floor."""
    device = report["devices"][backend]
    rows = [
        row
        for row in report["rows"]
        if (row["backend"], row["interface"]) == (backend, "cxx") and "error" not in row
        if row["operations"] and row["bound"] != "dispatch"
        if not any(step["is_float"] and step["operations"] for step in row["steps"])
    ]
    if not rows:
        raise ValueError(f"the sweep has no integer product on {backend} through cxx")
    points = [(row["operations"] / row["bytes"], row["operations"] / row["median_us"] / 1e3) for row in rows]
    peak = device["operations_per_us"] / 1e3
    series = ["products", "convolutions", "depthwise", "whole models"]
    chart = Chart(
        440, "Roofline of 8-bit arithmetic", f"{device['device']}, {backend}", device["software"], series
    )
    x = LogAxis([point[0] for point in points], 70, WIDTH - 24)
    y = LogAxis([peak, *(point[1] for point in points)], 400, 76)
    chart.add_x_axis(x, y.end, y.start, "operations for each byte moved")
    for tick in y.ticks():
        chart.add("line", x1=x.start, x2=x.end, y1=y(tick), y2=y(tick), stroke=FAINT)
        chart.add("text", f"{tick:g}", x=x.start - 6, y=y(tick) + 4, text_anchor="end")
    chart.add("text", "GOP/s", transform="translate(18 255) rotate(-90)")

    # A cache makes the slope depend on the size, so there are two.
    rates = [size / time / 1e3 for size, time in device["copy_us"]]
    for index, (label, rate) in enumerate([("fastest", max(rates)), ("largest", rates[-1])]):
        left, right = max(x.ticks()[0], y.ticks()[0] / rate), x.ticks()[-1]
        corners = sorted([left, min(max(peak / rate, left), right), right])
        line = " ".join(f"{x(corner):.1f},{y(min(peak, rate * corner)):.1f}" for corner in corners)
        chart.add(
            "polyline", points=line, fill="none", stroke=INK, stroke_dasharray="none" if index else "4 3"
        )
        note = f"{'Solid' if index else 'Dashed'}: the {label} copy, {rate:.0f} GB/s"
        chart.add("text", note, x=x.end - 6, y=y.start - 24 + 15 * index, text_anchor="end")
    chart.add("text", f"Peak, {peak:.0f} GOP/s", x=x.end - 6, y=y(peak) - 5, text_anchor="end")
    for row, (intensity, rate) in zip(rows, points, strict=True):
        colour = COLOURS[series.index(series_of(row["case"]))]
        chart.add("circle", cx=x(intensity), cy=y(rate), r=4, fill=colour, fill_opacity=0.8)
    return chart


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("chart", choices=["models", "roofline"])
    parser.add_argument("results", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--backend", choices=["opencl", "vulkan"], default="opencl", help="of the roofline")
    args = parser.parse_args()
    results = json.loads(args.results.read_text())
    chart = models_chart(results) if args.chart == "models" else roofline_chart(results, args.backend)
    args.output.write_text(chart.svg(), "utf-8")


if __name__ == "__main__":
    main()
