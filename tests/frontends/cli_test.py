"""The rung program as a user meets it. RUNG holds its path."""

import json
import os
import resource
import subprocess
import tempfile
import unittest
from pathlib import Path

import numpy as np

RUNG = os.environ["RUNG"]
BACKENDS = ["opencl", "vulkan", "reference"]
QUARTERS = ["min=-2", "max=2", "scale=0.25"]
BOUNDS = ["quantization_min_val=-8", "quantization_max_val=7"]
NO_OPENCL = {"OCL_ICD_VENDORS": "/nonexistent"}
NO_VULKAN = {"VK_ICD_FILENAMES": "/nonexistent", "VK_DRIVER_FILES": "/nonexistent"}


class CommandLine(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.cache = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.out = self.folder / "out.npy"
        self.data = np.arange(-12, 12, dtype=np.float32).reshape(2, 3, 4) / 5
        self.expected = np.clip(np.floor(self.data * 4 + 0.5) / 4, -2, 2).astype(np.float32)

    def rung(self, *arguments, status=0, env=None, **options):
        env = {**os.environ, "XDG_CACHE_HOME": str(self.cache), **(env or {})}
        command = [RUNG, *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, env=env, cwd=self.folder, **options)
        self.assertEqual(done.returncode, status, done.stderr)
        return done

    def save(self, array, name="in.npy", version=None):
        with open(self.folder / name, "wb") as file:
            np.lib.format.write_array(file, array, version)
        return name

    def op(self, *arguments, **options):
        self.rung("op", *arguments, "-o", self.out, **options)
        return np.load(self.out)

    def assert_same(self, actual, expected):
        self.assertEqual((actual.dtype, actual.shape), (expected.dtype, expected.shape))
        np.testing.assert_array_equal(actual, expected)

    def assert_refused(self, cause, *arguments, status=1, **options):
        self.out.write_text("precious")
        before = set(self.folder.iterdir())
        done = self.rung("op", *arguments, "-o", self.out, status=status, **options)
        self.assertIn(cause, done.stderr.decode())
        self.assertEqual(self.out.read_text(), "precious")
        self.assertEqual(set(self.folder.iterdir()), before)

    def test_each_backend_gives_the_same_file(self):
        for backend in BACKENDS:
            result = self.op("QuantizeAndDequantize", self.save(self.data), *QUARTERS, "--backend", backend)
            self.assert_same(result, self.expected)
        self.assertTrue(any((self.cache / "rung").iterdir()))

    def test_files_as_numpy_saves_them(self):
        forms = [np.asfortranarray(self.data), self.data.astype(">f4"), np.asfortranarray(self.data, ">f4")]
        for array in [self.data, *forms]:
            for version in [(1, 0), (2, 0), (3, 0)]:
                name = self.save(array, "a=b: ü.npy", version)
                result = self.op("QuantizeAndDequantize", name, *QUARTERS, "--backend", "reference")
                self.assert_same(result, self.expected)

    def test_scalars_empty_tensors_and_pipes(self):
        for array in [np.array(0.25, np.float16), np.zeros((3, 0), np.float32)]:
            piped = (self.folder / self.save(array)).read_bytes()
            self.assert_same(self.op("QuantizeAndDequantize", "/dev/stdin", *QUARTERS, input=piped), array)

    def test_the_output_may_be_the_input_or_a_link(self):
        self.out.symlink_to(self.save(self.data))
        self.assert_same(self.op("QuantizeAndDequantize", "in.npy", *QUARTERS), self.expected)
        self.assertTrue(self.out.is_symlink())

    def test_int4_travels_in_int8_files(self):
        parameters = [
            self.save(np.array(0.5, np.float32), "s.npy"),
            self.save(np.array(1, np.int32), "z.npy"),
        ]
        data = self.save(np.array([-9, 1, 9], np.float32))
        packed = self.op("UniformQuantize", data, *parameters, "Tout=qint4", *BOUNDS, "--dynamic")
        self.assert_same(packed, np.array([-8, 3, 7], np.int8))
        result = self.op("UniformDequantize", self.save(packed), *parameters, "Tin=qint4", *BOUNDS)
        self.assert_same(result, np.array([-4.5, 1, 3], np.float32))
        self.save(np.array([8], np.int8))
        self.assert_refused(
            "element 0 is 8", "UniformDequantize", "in.npy", *parameters, "Tin=qint4", *BOUNDS
        )

    def test_refusals_name_the_cause_and_keep_the_old_output(self):
        args = "FakeQuantWithMinMaxArgs"
        self.assert_refused("float64", args, self.save(self.data.astype(np.float64)))
        os.truncate(self.folder / self.save(self.data), 150)
        self.assert_refused("truncated", args, "in.npy")
        self.assert_refused("No such file", args, "absent.npy")
        self.assert_refused("num_bits is 1", args, "f32:4", "num_bits=1")
        self.assert_refused("limit", args, "f32:1000000x1000000")
        self.assert_refused("limit of 1073741824", args, "f32:300000000", env={"RUNG_PROFILE": "minimal"})
        self.assert_refused("RUNG_PROFILE", args, "f32:4", env={"RUNG_PROFILE": "tiny"})
        self.assert_refused("no device 7", args, "f32:4", "--device", "7")

    def test_a_full_disk_keeps_the_old_output(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

        arguments = ["FakeQuantWithMinMaxArgs", "f32:9999", "--backend", "reference"]
        self.assert_refused("cannot write", *arguments, preexec_fn=limit)

    def test_wrong_usage_exits_with_2(self):
        self.rung(status=2)
        self.rung("op", "FakeQuantWithMinMaxArgs", "f32:4", status=2)
        self.assert_refused("no operation 'Nope'", "Nope", "f32:4", status=2)
        self.assert_refused("no attribute 'bits'", "FakeQuantWithMinMaxArgs", "f32:4", "bits=3", status=2)
        self.assert_refused("given twice", "FakeQuantWithMinMaxArgs", "f32:4", "min=1", "min=2", status=2)
        self.assert_refused("3 inputs, not 1", "FakeQuantWithMinMaxVars", "f32:4", status=2)

    def test_a_missing_driver_is_never_replaced_by_the_reference(self):
        arguments = ["FakeQuantWithMinMaxArgs", "f32:4"]
        self.assert_refused(
            "OpenCL: libOpenCL.so.1: the loader found no", *arguments, "--backend", "opencl", env=NO_OPENCL
        )
        self.assert_refused("Vulkan: the loader found no", *arguments, env=NO_OPENCL | NO_VULKAN)
        devices = json.loads(self.rung("devices", "--json", env=NO_OPENCL).stdout)
        self.assertEqual((devices[0]["backend"], devices[0]["default"]), ("vulkan", True))

    def test_emit_needs_no_driver(self):
        def emit(target, *attributes):
            arguments = ["emit", "QuantizeAndDequantize", "f32:64", "--target", target, *attributes]
            return self.rung(*arguments, env=NO_OPENCL | NO_VULKAN).stdout

        self.assertIn(b"FP_CONTRACT OFF", emit("opencl", *QUARTERS))
        self.assertEqual(emit("glsl", *QUARTERS), emit("glsl", "min=0", "max=9", "scale=3"))
        (self.folder / "kernel.spv").write_bytes(emit("spirv", *QUARTERS))
        subprocess.run(["spirv-val", "--target-env", "vulkan1.1", self.folder / "kernel.spv"], check=True)
        self.assertIn(b"NoContraction", subprocess.check_output(["spirv-dis", self.folder / "kernel.spv"]))

    def test_bench_reports_its_bytes_and_times(self):
        for backend in BACKENDS:
            arguments = ["FakeQuantWithMinMaxVars", "f32:1000", "f32:", "f32:", "--backend", backend]
            report = json.loads(self.rung("bench", *arguments, "--json").stdout)
            self.assertEqual(report["bytes"], 8000)
            self.assertTrue(report["device"] and report["median_us"] > 0 and report["copy_median_us"] > 0)

    def test_check_help_and_manual_cover_every_operation(self):
        table = self.rung("check", "--backend", "vulkan").stdout.decode().splitlines()
        names = [row.split()[0] for row in table if row.endswith(("exact", "bound"))]
        self.assertGreaterEqual(len(names), 9)
        help_text = self.rung("op", "--help").stdout.decode()
        manual = (Path(__file__).parents[2] / "docs/operations.md").read_text()
        for name in names:
            synopsis = help_text.split(f"  {name}\n")[1].splitlines()[0].strip()
            self.assertIn(f"{name} {synopsis}", " ".join(manual.split()))


if __name__ == "__main__":
    unittest.main()
