"""The rung command."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    # The program would inherit Python's choice to ignore it.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(Path(__file__).with_name("rung"), ["rung", *sys.argv[1:]])


if __name__ == "__main__":
    main()
