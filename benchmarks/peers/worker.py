"""Hosts one peer for compare.py, so that its crash, its threads and its libraries affect no other.

Reads a JSON request [workload, elements] from each line of standard input, and answers with a line
{"median_us": ..., "device": ...}. Any error ends the process.
"""

import functools
import importlib
import json
import os
import sys
from collections.abc import Callable

from workloads import Timer


def main() -> None:
    module, variant = sys.argv[1:]
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # What the peer prints must not be taken for a reply.
    prepare: Callable[[str, str, int], tuple[Timer, str]] = functools.lru_cache(maxsize=1)(
        importlib.import_module(module).prepare
    )
    for line in sys.stdin:
        timer, device = prepare(variant, *json.loads(line))
        print(json.dumps({"median_us": timer(), "device": device}), file=replies, flush=True)


if __name__ == "__main__":
    main()
