import os
from pathlib import Path
from typing import Any


def delegate_path() -> str:
    """The delegate's shared object, for another package's loader."""
    return str(Path(__file__).with_name("librung_delegate.so"))


def load_delegate(**options: str | int | bool | os.PathLike[str]) -> Any:
    """A delegate for an ai_edge_litert Interpreter's `experimental_delegates`."""
    from ai_edge_litert.interpreter import load_delegate as load

    return load(delegate_path(), {key: str(value) for key, value in options.items()})
