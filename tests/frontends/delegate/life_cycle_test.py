"""The delegate as an application meets it. RUNG_RELOADS and RUNG_RUNS lengthen the test for leaks."""

import ctypes
import gc
import os
import subprocess
import sys
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import numpy as np
from ai_edge_litert.interpreter import OpResolverType
from ai_edge_litert.schema_py_generated import Padding
from harness import DELEGATE, DelegateTest, captured_log, load, partitions
from model_builder import Grid, ModelBuilder, infer, open_model, options

GRID = Grid(0.05, -7)
SHAPE = [1, 6, 5, 8]


def pixels(shape=SHAPE, seed=0):
    return np.random.default_rng(seed).integers(-128, 128, shape, np.int8)


class Chain(ModelBuilder):
    """Each method appends to the result so far. rung takes `add` and `convolve`, and not `reverse`."""

    def __init__(self, steps=""):
        super().__init__()
        self.last = self.input(pixels(), GRID)
        for step in steps.split():
            getattr(self, step)()

    def then(self, operator, *operands, settings=None, dtype=np.int8):
        output = self.tensor(dtype, GRID if dtype == np.int8 else None)
        self.last = self.apply(operator, [self.last, *operands], [output], settings)
        return self.last

    def add(self):
        self.then("ADD", self.constant(pixels([8], self.last) // 4, GRID), settings=options("Add"))

    def convolve(self):
        weights = self.constant(pixels([8, 3, 3, 8], self.last), Grid(1 / 1024))
        bias = self.constant(np.arange(8, dtype=np.int32) * 100, Grid(GRID.scale / 1024))
        self.then(
            "CONV_2D", weights, bias, settings=options("Conv2D", padding=Padding.SAME, strideH=1, strideW=1)
        )

    def reverse(self):
        self.then("REVERSE_V2", self.integers([1]))


def resize(interpreter, shape):
    interpreter.resize_tensor_input(interpreter.get_input_details()[0]["index"], shape)
    interpreter.allocate_tensors()


class HeapInfo(ctypes.Structure):
    _fields_ = [("counts", ctypes.c_size_t * 10)]


def heap_bytes():
    """In use, which on a CPU driver includes device memory. The resident size would count fragmentation."""
    gc.collect()
    mallinfo2 = ctypes.CDLL(None).mallinfo2
    mallinfo2.restype = HeapInfo
    counts = mallinfo2().counts
    return counts[4] + counts[7]  # In mapped blocks, and in arenas.


class LifeCycle(DelegateTest):
    MODEL = Chain("convolve add convolve").finish()

    def check(self, model, summary, shapes=(), **settings):
        """The model gives the reference's outputs, at its own size and then at each of these."""
        subject, reference = self.open(model, load(verbose=True, **settings)), open_model(model)
        self.assertIn(f"rung: {summary}", self.log)
        self.assert_like_reference(subject, reference, [pixels()])
        for seed, shape in enumerate(shapes, 1):
            for interpreter in subject, reference:
                resize(interpreter, shape)
            self.assert_like_reference(subject, reference, [pixels(shape, seed)])
        return subject

    def test_bad_options_are_errors(self):
        bad = {"colour": "red", "backend": "metal", "device": -1, "min_nodes": "few", "tune": "perhaps"}
        for key, value in bad.items():
            with self.assertRaisesRegex(ValueError, f"rung: option '{key}'"):
                load(**{key: value})

    def test_options_that_are_null_are_an_error(self):
        create = ctypes.CDLL(DELEGATE).tflite_plugin_create_delegate
        with captured_log() as log:
            self.assertFalse(create(None, None, ctypes.c_size_t(1), None))
        self.assertIn("are null", log.text)

    def test_a_lack_of_host_memory_is_an_error(self):
        program = """
import ctypes, resource, sys
create = ctypes.CDLL(sys.argv[1]).tflite_plugin_create_delegate
key, value = ctypes.c_char_p(b"cache_dir"), ctypes.c_char_p(b"x" * (256 << 20))
resource.setrlimit(resource.RLIMIT_AS, (512 << 20, 512 << 20))
sys.exit(create(ctypes.byref(key), ctypes.byref(value), ctypes.c_size_t(1), None))
"""
        done = subprocess.run([sys.executable, "-c", program, DELEGATE], capture_output=True, text=True)
        self.assertEqual((done.returncode, done.stderr), (0, "rung: the host is out of memory\n"))

    def test_only_the_entry_points_are_exported(self):
        symbols = subprocess.check_output(["nm", "-Dj", "--defined-only", DELEGATE], text=True).split()
        embedding = [
            f"rung_delegate_{name}" for name in ("bind_buffer", "create_opencl", "create_vulkan", "destroy")
        ]
        self.assertEqual(
            symbols, [*embedding, "tflite_plugin_create_delegate", "tflite_plugin_destroy_delegate"]
        )

    def test_it_logs_one_line(self):
        self.open(Chain("add reverse").finish(), load())
        self.assertRegex(self.log, r"\Arung: 1 of 2 nodes in 1 partition on .+\n\Z")
        is_cpu_driver = any(name in self.log.lower() for name in ("pocl", "llvmpipe", "pthread", "cpu"))
        self.assertEqual("a software device" in self.log, is_cpu_driver)

    def test_without_a_device_the_cpu_runs_the_model(self):
        self.assertEqual(partitions(self.check(self.MODEL, "no usable device", device=99)), [])
        script = "import life_cycle_test as t; t.LifeCycle().check(t.LifeCycle.MODEL, 'no usable device')"
        no_driver = dict.fromkeys(["OCL_ICD_VENDORS", "VK_ICD_FILENAMES", "VK_DRIVER_FILES"], "/nonexistent")
        subprocess.run(
            [sys.executable, "-c", script], env=os.environ | no_driver, cwd=Path(__file__).parent, check=True
        )

    def test_resizing(self):
        self.check(self.MODEL, "3 of 3 nodes in 1 partition", [[2, 9, 3, 8], [1, 1, 1, 8], SHAPE, SHAPE])
        self.check(
            Chain("add reverse add").finish(), "2 of 3 nodes in 2", [[3, 2, 7, 8], [0, 6, 5, 8], SHAPE]
        )

    def test_a_model_with_where(self):
        m = Chain("add add")
        taken = m.last
        m.then("GREATER", m.constant(pixels([1]), GRID), dtype=bool)
        m.then("WHERE", dtype=np.int64)
        found = m.then("CAST", dtype=np.int32)
        m.last = taken
        m.add()
        self.check(m.finish([found, m.last]), "2 of 6 nodes in 1 partition", [SHAPE, [2, 3, 4, 8], SHAPE])
        self.assertRegex(self.log, "node 3, WHERE, is left to the CPU: .* may depend on data")

    def test_a_shape_computed_in_the_model(self):
        m = Chain("add")
        data, shape = m.last, m.then("SHAPE", settings=options("Shape", outType=2), dtype=np.int32)
        shape = m.then("MUL", m.integers([1]), settings=options("Mul"), dtype=np.int32)
        m.last = data
        m.then("RESHAPE", shape)
        m.add()
        self.check(m.finish(), "1 of 5 nodes in 1 partition", [[2, 3, 4, 8]])

    def test_other_nodes_are_left_with_a_reason(self):
        self.check(Chain("add reverse add").finish(), "2 of 3 nodes in 2 partitions")
        self.assertRegex(self.log, r"node 1, REVERSE_V2, is left to the CPU: \w")
        self.assertEqual(partitions(self.check(Chain("reverse").finish(), "0 of 1 nodes")), [])

    def test_a_node_over_the_device_limit(self):
        def transposition(values):
            m = ModelBuilder()
            negated = m.apply("NEG", [m.input(values)], [m.tensor(np.float32)])
            m.apply("TRANSPOSE", [negated, m.integers([1, 0])], [m.tensor(np.float32)])
            return m.finish()

        with mock.patch.dict(os.environ, RUNG_PROFILE="minimal"):  # A kernel sees 128 MiB of a buffer.
            delegate = load(verbose=True)
        large = np.random.default_rng(0).random([8192, 4100], np.float32)
        subject = self.open(transposition(large), delegate)
        self.assertRegex(self.log, "node 1, TRANSPOSE, is left to the CPU: .*limit.*\nrung: 1 of 2 nodes")
        self.assertTrue(np.array_equal(infer(subject, [large])[0], -large.T))

        subject = self.open(transposition(large[:3]), delegate)
        self.assertIn("2 of 2 nodes", self.log)
        for values in large, large[:5]:
            with captured_log() as log:
                resize(subject, values.shape)
            self.assertEqual("scalar reference" in log.text, values is large)
            self.assertTrue(np.array_equal(infer(subject, [values])[0], -values.T))

    def test_xnnpack_takes_what_is_left(self):
        m = Chain("add add reverse")
        m.then("MAX_POOL_2D", settings=options("Pool2D", strideH=1, strideW=1, filterHeight=2, filterWidth=2))
        model = m.finish()
        subject = self.open(model, load(min_nodes=2), resolver=OpResolverType.BUILTIN)
        reference = open_model(model)
        self.assertEqual(len(partitions(subject)), 2)
        for shape in SHAPE, [2, 3, 4, 8]:
            for interpreter in subject, reference:
                resize(interpreter, shape)
            self.assert_like_reference(subject, reference, [pixels(shape)])

    def test_max_partitions_and_min_nodes(self):
        model = Chain("add reverse add add add reverse add add").finish()
        for settings, nodes, count in [
            ({}, 6, 3),
            ({"max_partitions": 2}, 5, 2),
            ({"max_partitions": 1}, 3, 1),
            ({"min_nodes": 2}, 5, 2),
            ({"min_nodes": 4}, 0, 0),
        ]:
            subject = self.check(model, f"{nodes} of 8 nodes in {count} partition", **settings)
            self.assertEqual(len(partitions(subject)), count)
            self.assertTrue(all(key in self.log for key in settings), self.log)

    def test_inexact_kernels_among_quantized_ones_are_used_on_request(self):
        m = Chain()
        m.then("DEQUANTIZE", dtype=np.float32)
        m.then("SOFTMAX", settings=options("Softmax", beta=1), dtype=np.float32)
        model = m.finish()
        self.check(model, "1 of 2 nodes")
        subject = self.open(model, load(allow_inexact=True))
        self.assertIn("2 of 2 nodes", self.log)
        self.assert_like_reference(subject, open_model(model), [pixels()], tolerance=1e-5)

    def test_tuning_changes_no_bit(self):
        self.check(Chain("add").finish(), "1 of 1 nodes", tune=True)

    def test_interpreters_share_a_delegate_across_threads(self):
        delegate = load()

        def live(seed):
            shape = [1 + seed % 2, 6, 5, 8]
            subject, reference = open_model(self.MODEL, delegate), open_model(self.MODEL)
            self.assertEqual(len(partitions(subject)), 1)
            for interpreter in subject, reference:
                resize(interpreter, shape)
            for run in range(50):
                self.assert_like_reference(subject, reference, [pixels(shape, [seed, run])])

        with ThreadPoolExecutor(4) as pool:
            list(pool.map(live, range(12)))

    def test_each_stage_on_another_thread(self):
        held = {}
        for stage in [
            lambda: held.update(delegate=load()),
            lambda: held.update(subject=open_model(self.MODEL, held["delegate"])),
            lambda: self.assertEqual(len(partitions(held["subject"])), 1),
            lambda: self.assert_like_reference(held["subject"], open_model(self.MODEL), [pixels()]),
            lambda: held.update(subject=None),
            lambda: held.update(delegate=None),
        ]:
            with ThreadPoolExecutor(1) as pool:
                pool.submit(stage).result()

    def test_memory_and_cache_stay_flat(self):
        cache = Path(self.enterContext(tempfile.TemporaryDirectory()))
        shape = [1, 256, 256, 8]  # Each tensor is half a megabyte, so that a lost one shows.
        inputs = [pixels(shape)]

        def reload(times):
            for _ in range(times):
                subject = self.open(self.MODEL, load(cache_dir=cache))
                self.assertIn("3 of 3 nodes", self.log)
                resize(subject, shape)
                infer(subject, inputs)
            return subject

        def cached():
            return {path: path.stat().st_size for path in cache.rglob("*")}

        def assert_flat(work, limit):
            # A driver's thread may be late to free its buffers. A leak shows every time.
            for _ in range(3):
                before = heap_bytes()
                work()
                if (growth := heap_bytes() - before) < limit:
                    return
            self.fail(f"The heap keeps growing, by {growth} bytes.")

        reload(3)
        files = cached()
        self.assertTrue(files)
        assert_flat(lambda: reload(int(os.environ.get("RUNG_RELOADS", 12))), 256 << 10)

        subject, small = self.open(self.MODEL, load(cache_dir=cache)), [pixels()]

        def run(times):
            for _ in range(times):
                infer(subject, small)

        run(50)
        assert_flat(lambda: run(int(os.environ.get("RUNG_RUNS", 1000))), 32 << 10)
        self.assertEqual(cached(), files)


if __name__ == "__main__":
    unittest.main()
