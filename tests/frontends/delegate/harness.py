"""Runs models through the delegate that RUNG_DELEGATE names, on the back end that RUNG_BACKEND names."""

import contextlib
import os
import sys
import tempfile
import types
import unittest

import numpy as np
from ai_edge_litert.interpreter import load_delegate
from model_builder import infer, open_model

# Child processes may start in another folder.
DELEGATE = os.environ["RUNG_DELEGATE"] = os.path.abspath(os.environ["RUNG_DELEGATE"])
BACKEND = os.environ.get("RUNG_BACKEND", "opencl")


def load(**options):
    return load_delegate(DELEGATE, {"backend": BACKEND, **options})


@contextlib.contextmanager
def captured_log():
    """What the delegate writes to standard error is in `text` afterwards."""
    log, saved = types.SimpleNamespace(text=""), os.dup(2)
    with tempfile.TemporaryFile() as file:
        sys.stderr.flush()
        os.dup2(file.fileno(), 2)
        try:
            yield log
        finally:
            os.dup2(saved, 2)
            os.close(saved)
            file.seek(0)
            log.text = file.read().decode(errors="replace")


def partitions(interpreter):
    return [node for node in interpreter._get_ops_details() if node["op_name"] == "DELEGATE"]


class DelegateTest(unittest.TestCase):
    def open(self, model, delegate, **options):
        """Returns an interpreter, and leaves the delegate's log in `self.log`."""
        with captured_log() as log:
            interpreter = open_model(model, delegate, **options)
        self.log = log.text
        return interpreter

    def assert_like_reference(self, subject, reference, inputs, tolerance=0):
        for got, want in zip(infer(subject, inputs), infer(reference, inputs), strict=True):
            if tolerance:
                bound = tolerance * max(1, np.abs(want).max())
                np.testing.assert_allclose(got, want, rtol=0, atol=bound, strict=True)
            else:
                np.testing.assert_array_equal(got, want, strict=True)
