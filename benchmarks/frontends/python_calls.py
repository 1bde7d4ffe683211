"""What the installed Python package adds to the C++ call: python_calls.py build/release/rung_call_benchmark

The C++ figures come from another process, so their difference has the driver's noise; with no elements it has
least. `allocated` is the most that Python and NumPy held during a call with `out`.
"""

import json
import statistics
import subprocess
import sys
import timeit
import tracemalloc
from functools import partial

import numpy as np
import rung


def main() -> None:
    rows = json.loads(subprocess.check_output([sys.argv[1], "--benchmark_format=json"]))["benchmarks"]
    print(f"{'backend':8}{'elements':>10}{'C++ us':>10}{'C adds':>10}{'Python adds':>13}{'allocated':>11}")
    for row in rows:
        backend, elements = row["name"].split("/")[:2]
        x = np.ones(int(elements), np.float32)
        operation = rung.Device(backend).compile("FakeQuantWithMinMaxArgs", x)
        with_out = partial(operation, x, out=np.empty_like(x))
        # The pages of a large new result would be timed too, which the C++ call has ready.
        call, repeat = (partial(operation, x), 5000) if x.size < 1000 else (with_out, 30)
        added = 1e6 * statistics.median(timeit.repeat(call, number=1, repeat=repeat)) - row["cxx_us"]
        tracemalloc.start()
        with_out()
        allocated = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print(
            f"{backend:8}{elements:>10}{row['cxx_us']:10.1f}{row['added_us']:10.1f}{added:13.1f}{allocated:11}"
        )


if __name__ == "__main__":
    main()
