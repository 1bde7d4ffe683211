"""The installed Python package. scripts/test_package.sh runs this in a fresh environment."""

import concurrent.futures
import importlib.metadata
import subprocess
import sys
import tempfile
import tracemalloc
import unittest
from pathlib import Path

import numpy as np
import rung
from ai_edge_litert.schema_py_generated import TensorType

sys.path.append(str(Path(__file__).parents[1] / "delegate"))
from model_builder import Grid, ModelBuilder, infer, open_model, options  # noqa: E402

RANGE = {"min": -1, "max": 1.0, "scale": np.float32(0.25)}
INT4 = {"quantization_min_val": -8, "quantization_max_val": 7}
X = np.array([-3, -0.3, 0.1, 0.4, 7], np.float32)
Y = np.array([-1, -0.25, 0, 0.5, 1], np.float32)


def same(got, expected):
    np.testing.assert_array_equal(got, expected, strict=True)


def small_model():
    """An int8 sum, and the int64 position of its greatest element. Returns the file and its inputs."""
    random = np.random.default_rng(1)
    inputs = [random.integers(-128, 128, (3, 37), np.int8) for _ in range(2)]
    builder = ModelBuilder()
    operands = [builder.input(values, Grid(0.5, 3)) for values in inputs]
    total = builder.apply("ADD", operands, [builder.tensor("int8", Grid(0.9, -2))], options("Add"))
    settings = options("ArgMax", outputType=TensorType.INT64)
    position = builder.apply("ARG_MAX", [total, builder.integers(1)], [builder.tensor("int64")], settings)
    return builder.finish([total, position]), inputs


class OnEachBackend:
    @classmethod
    def setUpClass(cls):
        cls.device = rung.Device(cls.backend)

    def test_describes_the_device(self):
        self.assertEqual(self.device.info, rung.devices(self.backend)[0])
        self.assertEqual(self.device.info.backend, self.backend)

    def test_runs_an_operation_on_any_layout(self):
        operation = self.device.compile("QuantizeAndDequantize", X, **RANGE)
        same(operation(X), Y)
        same(operation(X[::-1]), Y[::-1])
        same(operation(X.tolist()), Y)
        same(operation(np.frombuffer(X.tobytes(), np.float32)), Y)
        in_place = X.copy()
        self.assertIs(operation(in_place, out=in_place), in_place)
        same(in_place, Y)
        same(self.device.run("QuantizeAndDequantize", X[:0], **RANGE), Y[:0])
        same(self.device.run("QuantizeAndDequantize", X[1], **RANGE), np.array(Y[1]))

    def test_takes_parameters_as_constants_or_with_each_call(self):
        expected = np.array([0, 0, 0, 0, 3], np.float32)
        same(
            self.device.run("FakeQuantWithMinMaxVars", X, 0.0, 3.0, num_bits=2, narrow_range=False), expected
        )
        operation = self.device.compile("FakeQuantWithMinMaxVars", X, 0.0, 1.0, dynamic=True, num_bits=2)
        self.assertEqual([port.name for port in operation.inputs], ["inputs", "min", "max"])
        same(operation(X, 0.0, 3.0), expected)

    def test_holds_int4_in_int8(self):
        levels = np.arange(-8, 7, dtype=np.int8).reshape(3, 5)
        values = self.device.run("UniformDequantize", levels, 0.5, 0, Tin="qint4", Tout=np.float32, **INT4)
        same(values, levels / np.float32(2))
        same(self.device.run("UniformQuantize", values, 0.5, 0, Tout="qint4", **INT4), levels)
        product = self.device.run("WeightOnlyDot", [[1.0, 2.0, 3.0]], levels, [1.0] * 5, Trhs="int4")
        same(product, np.float32([[1, 2, 3]]) @ levels)
        with self.assertRaisesRegex(ValueError, "int4 holds"):
            self.device.run("UniformDequantize", levels + 2, 0.5, 0, Tin="qint4", **INT4)

    def test_refuses_bad_arguments(self):
        operation = self.device.compile("QuantizeAndDequantize", X, **RANGE)
        for cause, call in {
            "no operation 'Nothing'": lambda: self.device.run("Nothing", X),
            "null character": lambda: self.device.run("FakeQuantWithMinMaxArgs\0", X),
            "not a float32": lambda: self.device.run("FakeQuantWithMinMaxArgs", X, min="0 max=1"),
            "float64": lambda: self.device.run("FakeQuantWithMinMaxArgs", np.zeros(3)),
            "rank is 9": lambda: self.device.run("FakeQuantWithMinMaxArgs", np.zeros([1] * 9, np.float32)),
            "does not fit": lambda: self.device.run("UniformQuantize", X, 1.0, 2**40),
            r"got int32\[5\]": lambda: operation(X.view(np.int32)),
            "got >f4": lambda: operation(X.astype(">f4")),
            r"got float32\[1, 5\]": lambda: operation(X, out=np.empty((1, 5), np.float32)),
            "contiguous": lambda: operation(X, out=np.empty(10, np.float32)[::2]),
            "read-only": lambda: operation(X, out=np.frombuffer(bytes(20), np.float32)),
            "tflite": lambda: self.device.load_model(b"no model at all"),
        }.items():
            with self.subTest(cause), self.assertRaisesRegex(ValueError, cause):
                call()
        self.assertRaises(TypeError, operation, X, X)

    def test_copies_no_large_array(self):
        data = np.tile(X, 1 << 18)
        operation, out = self.device.compile("QuantizeAndDequantize", data, **RANGE), np.empty_like(data)
        tracemalloc.start()
        operation(data, out=out)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        self.assertLess(peak, 10_000)
        same(out, np.tile(Y, 1 << 18))

    def test_threads_share_an_operation(self):
        operation = self.device.compile("QuantizeAndDequantize", X, **RANGE)
        with concurrent.futures.ThreadPoolExecutor(4) as pool:
            for shift, result in enumerate(pool.map(lambda i: operation(np.roll(X, i)), range(100))):
                same(result, np.roll(Y, shift))

    def test_runs_a_model_in_three_ways(self):
        content, inputs = small_model()
        expected = infer(open_model(content), inputs)
        model = self.device.load_model(content)
        self.assertEqual((model.inputs[0].scale, model.inputs[0].zero_point), (0.5, 3))
        interpreter = open_model(content, rung.load_delegate(backend=self.backend, min_nodes=1))
        self.assertIn("DELEGATE", [node["op_name"] for node in interpreter._get_ops_details()])
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            (folder / "model.tflite").write_bytes(content)
            np.save(folder / "a.npy", inputs[0])
            np.save(folder / "b.npy", inputs[1])
            words = f"run model.tflite a.npy b.npy -o . --backend {self.backend}".split()
            subprocess.run([Path(sys.executable).with_name("rung"), *words], cwd=folder, check=True)
            saved = [np.load(folder / f"{i}.npy") for i in range(len(expected))]
        for outputs in model(*inputs), infer(interpreter, inputs), saved:
            for got, wanted in zip(outputs, expected, strict=True):
                same(got, wanted)


class OpenCl(OnEachBackend, unittest.TestCase):
    backend = "opencl"


class Vulkan(OnEachBackend, unittest.TestCase):
    backend = "vulkan"


class Package(unittest.TestCase):
    def test_runs_on_the_default_device(self):
        same(rung.run("QuantizeAndDequantize", X, **RANGE), Y)
        self.assertIn("scale=FLOAT", rung.operations()["QuantizeAndDequantize"])

    def test_raises_its_error_without_a_driver(self):
        no_drivers = {"OCL_ICD_VENDORS": "/nonexistent", "VK_ICD_FILENAMES": "/nonexistent"}
        run = subprocess.run(
            [sys.executable, "-c", "import rung; rung.Device()"],
            env=no_drivers,
            capture_output=True,
            text=True,
        )
        self.assertRegex(run.stderr, r"rung\S*Error: no device")

    def test_needs_only_the_c_and_cxx_runtimes_of_the_machine(self):
        folder = Path(rung.__file__).parent
        for binary in [folder / "rung", *folder.glob("*.so")]:
            for line in subprocess.check_output(["ldd", binary], text=True).splitlines():
                if "=>" in line and str(folder) not in line:
                    self.assertRegex(line, r"lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+)\.so")

    def test_has_one_version(self):
        self.assertEqual(rung.__version__, importlib.metadata.version("rung"))


if __name__ == "__main__":
    unittest.main()
