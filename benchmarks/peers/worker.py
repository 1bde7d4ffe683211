"""Hosts one peer for compare.py, so that its crash, its threads and its libraries affect no other.

Reads a JSON request, [workload, elements] or ["product", M, K, N], from each line of standard input, and
answers with a line {"median_us": ..., "device": ...}. Any error ends the process.
"""

import functools
import importlib
import json
import os
import sys

from workloads import PRODUCT, Timer


def main() -> None:
    module, variant = sys.argv[1:]
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # What the peer prints must not be taken for a reply.
    peer = importlib.import_module(module)

    @functools.lru_cache(maxsize=1)
    def prepare(name: str, *size: int) -> tuple[Timer, str]:
        timer, device = (
            peer.prepare_product(variant, *size) if name == PRODUCT else peer.prepare(variant, name, *size)
        )
        return timer, device

    for line in sys.stdin:
        timer, device = prepare(*json.loads(line))
        print(json.dumps({"median_us": timer(), "device": device}), file=replies, flush=True)


if __name__ == "__main__":
    main()
