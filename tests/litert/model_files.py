"""Float models with all that a .tflite file can carry, and a base for tests of the rung program on them.

    model_files.py FOLDER

writes some as seeds for the fuzzers.
"""

import io
import os
import subprocess
import sys
import tempfile
import unittest
import zipfile
from pathlib import Path

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

sys.path.append(str(Path(__file__).parent.parent / "frontends" / "delegate"))
from model_builder import Grid, ModelBuilder, infer, open_model, options, table  # noqa: E402, F401

AWKWARD_NAME = 'a "b" \\ ../c\n*/ #error \x1b[2J'
UNIT_STRIDES = {"strideH": 1, "strideW": 1}


def normal(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).normal(size=shape).astype(np.float32)


def uneven(*shape, axis=0):
    """Weights whose channels differ in size, so that a scale for each is better than one for all."""
    sizes = np.geomspace(0.01, 0.3, shape[axis], dtype=np.float32)
    return np.moveaxis(np.moveaxis(normal(*shape), axis, -1) * sizes, -1, axis)


def unpack(content):
    return schema.ModelT.InitFromPackedBuf(content, 0)


def pack(model):
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def pack_outside(model):
    """Moves every buffer past the FlatBuffer."""
    filled = [(buffer, bytes(buffer.data)) for buffer in model.buffers if buffer.data is not None]
    for buffer, _ in filled:
        buffer.data, buffer.offset, buffer.size = None, 1, 1
    start, tail = len(pack(model)), b""
    for buffer, data in filled:
        tail += bytes(-(start + len(tail)) % 16)
        buffer.offset, buffer.size = start + len(tail), len(data)
        tail += data
    return pack(model) + tail


def append_zip(content):
    file = io.BytesIO(content)
    with zipfile.ZipFile(file, "a") as archive:
        archive.writestr("labels.txt", "cat\nowl\n")
        archive.writestr("more.txt", "x" * 999, zipfile.ZIP_DEFLATED)
        archive.comment = b"labels"
    return file.getvalue()


def dense(builder, source, weights):
    settings = options("FullyConnected")
    return builder.apply("FULLY_CONNECTED", [source, weights, None], [builder.tensor("float32")], settings)


def dense_model(weights=None):
    builder = ModelBuilder()
    weights = uneven(32, 32) if weights is None else weights
    dense(builder, builder.input(normal(2, weights.shape[1])), builder.constant(weights))
    return unpack(builder.finish())


def network():
    """Each operator that has int8 weights, with a signature and metadata."""
    builder = ModelBuilder()

    def apply(operator, source, constants, settings):
        inputs = [source, *map(builder.constant, constants)]
        return builder.apply(operator, inputs, [builder.tensor("float32")], settings)

    x = builder.input(normal(2, 5, 4, 3))
    convolution = options("Conv2D", dilationHFactor=2, **UNIT_STRIDES)
    x = apply("CONV_2D", x, [uneven(64, 3, 3, 3), normal(64) / 9], convolution)
    depthwise = options("DepthwiseConv2D", depthMultiplier=2, **UNIT_STRIDES)
    x = apply("DEPTHWISE_CONV_2D", x, [uneven(1, 3, 3, 128, axis=3), normal(128) / 9], depthwise)
    x = apply("RESHAPE", x, [np.int32([40, 128])], options("Reshape", newShape=[40, 128]))
    x = dense(builder, x, builder.constant(uneven(96, 128)))
    x = apply("BATCH_MATMUL", x, [normal(96, 24)], options("BatchMatMul"))
    model = unpack(builder.finish())
    model.description = "a test"
    model.subgraphs[0].tensors[1].name = AWKWARD_NAME
    model.subgraphs[0].tensors[0].shapeSignature = [-1, 5, 4, 3]
    model.buffers.append(table("Buffer", data=np.arange(99, dtype=np.uint8)))
    model.metadata = [table("Metadata", name="notes", buffer=len(model.buffers) - 1)]
    ports = [[table("TensorMap", name=name, tensorIndex=index)] for name, index in [("x", 0), ("y", x)]]
    model.signatureDefs = [table("SignatureDef", signatureKey="main", inputs=ports[0], outputs=ports[1])]
    return model


class ProgramTest(unittest.TestCase):
    """RUNG holds the program's path."""

    @classmethod
    def setUpClass(cls):
        cls.cache = cls.enterClassContext(tempfile.TemporaryDirectory())

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def rung(self, *arguments, status=0, **settings):
        settings = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **settings}
        env = {**os.environ, "XDG_CACHE_HOME": self.cache}
        command = [os.environ["RUNG"], *map(str, arguments)]
        done = subprocess.run(command, env=env, cwd=self.folder, text=True, **settings)
        self.assertEqual(done.returncode, status, done.stderr)
        return done

    def save(self, model, name="in.tflite"):
        (self.folder / name).write_bytes(model if isinstance(model, bytes) else pack(model))
        return name

    def assert_refused(self, cause, *arguments, status=1, **settings):
        """Also asserts that no file changes. Returns the message."""

        def contents():
            return {path: path.is_file() and path.read_bytes() for path in self.folder.rglob("*")}

        before = contents()
        message = self.rung(*arguments, status=status, **settings).stderr
        self.assertIn(cause, message)
        self.assertEqual(contents(), before)
        return message


if __name__ == "__main__":
    seeds = {
        "network": append_zip(pack(network())),
        "dense": pack(dense_model()),
        "outside": append_zip(pack_outside(dense_model())),
    }
    for name, content in seeds.items():
        (Path(sys.argv[1]) / f"{name}.tflite").write_bytes(content)
