"""rung run, bench and check on models, held against LiteRT's reference kernels."""

import json
import resource
import unittest

import numpy as np
from model_files import (
    AWKWARD_NAME,
    UNIT_STRIDES,
    Grid,
    ModelBuilder,
    ProgramTest,
    infer,
    network,
    normal,
    open_model,
    options,
    pack,
    pack_outside,
    table,
    unpack,
)

import cases  # isort: skip (model_files puts it on the path)

DEVICES = ["opencl", "vulkan"]


def classifier():
    """An int8 convolution and its ARG_MAX, with awkward names. Returns the model and its inputs."""
    builder, rng = ModelBuilder(), np.random.default_rng(1)
    inputs = [
        builder.input(rng.integers(-128, 128, (1, 5, 6, 3), np.int8), Grid(0.5, 3)),
        builder.constant(rng.integers(-127, 128, (7, 3, 3, 3), np.int8), Grid(0.01)),
        builder.constant(rng.integers(-999, 999, 7, np.int32), Grid(0.005)),
    ]
    scores = builder.tensor("int8", Grid(3.0, -5))
    builder.apply("CONV_2D", inputs, [scores], options("Conv2D", **UNIT_STRIDES))
    best = builder.tensor("int64")
    builder.apply("ARG_MAX", [scores, builder.integers(3)], [best], options("ArgMax", outputType=4))
    model = unpack(builder.finish([best, scores]))
    for tensor in model.subgraphs[0].tensors:
        tensor.name = AWKWARD_NAME.encode() + b"\xff"
    return pack(model), builder.input_values


def lookup(indices):
    builder = ModelBuilder()
    inputs = [builder.constant(normal(5, 3)), builder.input(indices)]
    builder.apply("GATHER", inputs, [builder.tensor("float32")], options("Gather"))
    return builder.finish()


def nameless(content):
    """LiteRT's Python wrapper wants names in UTF-8."""
    model = unpack(content)
    for tensor in model.subgraphs[0].tensors:
        tensor.name = "t"
    return pack(model)


class Commands(ProgramTest):
    def save_inputs(self, inputs):
        for index, array in enumerate(inputs):
            np.save(self.folder / f"in{index}.npy", array)
        return [f"in{index}.npy" for index in range(len(inputs))]

    def run_model(self, content, inputs, *flags):
        done = self.rung("run", self.save(content), *self.save_inputs(inputs), "-o", "out/new", *flags)
        return [np.load(self.folder / f"out/new/{i}.npy") for i in range(len(done.stdout.splitlines()))]

    def assert_matches(self, outputs, content, inputs, tolerance=0):
        for actual, expected in zip(outputs, infer(open_model(content), inputs), strict=True):
            self.assertEqual((actual.dtype, actual.shape), (expected.dtype, expected.shape))
            if tolerance:
                bound = tolerance * np.abs(expected[np.isfinite(expected)]).max(initial=1)
                np.testing.assert_allclose(actual, expected, rtol=0, atol=bound)
            else:
                np.testing.assert_array_equal(actual, expected)

    def test_run_writes_each_output_in_order(self):
        content, inputs = classifier()
        for backend in [*DEVICES, "reference"]:
            outputs = self.run_model(content, inputs, "--backend", backend)
            self.assert_matches(outputs, nameless(content), inputs)
        self.assertEqual(
            sorted(path.name for path in (self.folder / "out/new").iterdir()), ["0.npy", "1.npy"]
        )

    def test_the_options_of_every_operator_are_read(self):
        for key in cases.selected():
            with self.subTest(key):
                case = cases.generate(*key)
                outputs = self.run_model(case.model, case.inputs, "--backend", "reference")
                self.assert_matches(outputs, case.model, case.inputs, case.tolerance)

    def test_a_quantized_network_with_buffers_past_the_flatbuffer_runs(self):
        self.rung("quantize", self.save(pack_outside(network())), "-o", "small.tflite")
        content, inputs = (self.folder / "small.tflite").read_bytes(), [normal(2, 5, 4, 3)]
        (actual,), (expected,) = self.run_model(content, inputs), infer(open_model(content), inputs)
        # An activation that rounds the other way moves by a 255th of its row's range.
        self.assertLess(np.linalg.norm(actual - expected), np.linalg.norm(expected) / 255)

    def test_int64_inputs_in_any_order_of_bytes_and_axes(self):
        indices = np.int64([[4, 0, 1], [2, 3, 1]])
        content = lookup(indices)
        for stored in indices, np.asfortranarray(indices.astype(">i8")):
            self.assert_matches(
                self.run_model(content, [stored], "--backend", "reference"), content, [indices]
            )
        self.rung("run", "in.tflite", "i64:2x3", "-o", "random", "--backend", "reference")
        self.assertEqual(np.load(self.folder / "random/0.npy").shape, (2, 3, 3))

    def test_inputs_that_do_not_fit_are_refused(self):
        name = self.save(classifier()[0])
        self.assert_refused("takes 1 input, not 0:\n  int8[1,5,6,3]", "run", name, "-o", "out", status=2)
        self.assert_refused("takes 1 input, not 2", "check", name, "i8:1", "i8:1", status=2)
        self.assert_refused("is uint8[1,5,6,3]", "run", name, "u8:1x5x6x3", "-o", "out")
        self.assert_refused("is int8[90]", "bench", name, *self.save_inputs([np.zeros(90, np.int8)]))
        self.assert_refused("cannot read missing.npy", "run", name, "missing.npy", "-o", "out")

    def test_all_unsupported_operators_are_named_at_once(self):
        builder = ModelBuilder()
        x = builder.input(normal(4))
        for operator in "SIN", "NEG", "COS", "ABS":
            x = builder.apply(operator, [x], [builder.tensor("float32")])
        model = unpack(builder.finish())
        model.operatorCodes[2] = table("OperatorCode", builtinCode=32, customCode="My\nOp")
        model.operatorCodes[3] = table("OperatorCode", builtinCode=999)
        for command in ["run", "-o", "out"], ["bench"], ["check"]:
            message = self.assert_refused("cannot run in.tflite", *command, self.save(model), "f32:4")
            named = [line.split(":")[0] for line in message.splitlines()[1:]]
            self.assertEqual(named, ["SIN #0", r"CUSTOM (My\nOp) #2", "BUILTIN_999 #3"])

    def test_a_failure_leaves_no_output(self):
        command = "run", self.save(lookup(np.int32([0]))), *self.save_inputs([np.int32([5])]), "-o", "a/b"
        for backend in [*DEVICES, "reference"]:
            self.assert_refused("GATHER #0", *command, "--backend", backend)
        command = "run", self.save(classifier()[0]), "i8:1x5x6x3", "--backend", "reference", "-o", "a/b"

        def limit_files():
            resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200))

        self.assert_refused("File too large", *command, preexec_fn=limit_files)
        (self.folder / "a/b/1.npy").mkdir(parents=True)
        (self.folder / "a/b/0.npy").write_text("precious")
        self.assert_refused("Is a directory", *command)

    def test_check_compares_each_layer(self):
        name = self.save(classifier()[0])
        for backend in DEVICES:
            report = self.rung("check", name, "--backend", backend).stdout
            self.assertRegex(report, r"CONV_2D #0 +[1-9]\d+ +0  exact")
            self.assertRegex(report, r"ARG_MAX #1 +[1-9]\d+ +0  exact")
            self.assertNotIn("\x1b", report)
        self.assert_refused("choose opencl or vulkan", "check", name, "--backend", "reference", status=2)

    def test_device_memory_is_the_file_and_the_activations(self):
        builder, rng = ModelBuilder(), np.random.default_rng(2)
        x, channels = builder.input(rng.integers(-128, 128, (1, 8, 8, 3), np.int8), Grid(0.5)), 3
        for filters in 61, 120, 250, 70:
            weights = builder.constant(rng.integers(-9, 9, (filters, 3, 3, channels), np.int8), Grid(0.01))
            bias = builder.constant(np.zeros(filters, np.int32), Grid(0.005))
            y = builder.tensor("int8", Grid(0.5))
            builder.apply("CONV_2D", [x, weights, bias], [y], options("Conv2D", **UNIT_STRIDES))
            x, channels = y, filters
        model = builder.finish([x])
        result = json.loads(self.rung("bench", self.save(model, "wide.tflite"), "--json").stdout)
        self.assertLessEqual(result["device_bytes"], 1.25 * len(model) + 8 * 8 * (3 + 120 + 252 + 70))

    def test_bench(self):
        name = self.save(classifier()[0], 'a "b"\n.tflite')
        result = json.loads(self.rung("bench", name, "--json", "--trace", "trace.json").stdout)
        self.assertEqual(result["model"], name)
        for field in "median_us with_transfers_us upload_us download_us cold_start_ms warm_start_ms".split():
            self.assertGreater(result[field], 0, field)
        self.assertGreaterEqual(result["dispatches"], len(result["layers"]))
        self.assertGreaterEqual(result["device_bytes"], 90 + 189 + 210 + 240)
        self.assertGreater(result["programs"], 0)
        (convolution,) = [layer for layer in result["layers"] if layer["operations"]]
        self.assertIn("CONV_2D #0", convolution["name"])
        self.assertGreaterEqual(convolution["operations"], 2 * 210 * 27)
        self.assertGreater(convolution["share_of_ceiling"], 0)
        events = json.loads((self.folder / "trace.json").read_text())["traceEvents"]
        self.assertEqual(
            [e["name"] for e in events if "dur" in e], [layer["name"] for layer in result["layers"]]
        )

        self.assertRegex(
            self.rung("bench", name, "--backend", "vulkan").stdout, r"% (bandwidth|arithmetic) .*CONV_2D #0"
        )
        self.assertGreater(
            json.loads(self.rung("bench", name, "--json", "--backend", "reference").stdout)["median_us"], 0
        )
        self.assert_refused("for a model", "bench", "UniformQuantize", "--trace", "t.json", status=2)


if __name__ == "__main__":
    unittest.main()
