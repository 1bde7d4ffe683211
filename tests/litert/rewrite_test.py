"""rung quantize, held against stock LiteRT and its own reader of the schema."""

import copy
import io
import re
import resource
import unittest
import zipfile

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import OpResolverType
from model_files import (
    UNIT_STRIDES,
    ModelBuilder,
    ProgramTest,
    append_zip,
    dense,
    dense_model,
    infer,
    network,
    normal,
    open_model,
    options,
    pack,
    pack_outside,
    table,
    uneven,
    unpack,
)

INT8 = schema.TensorType.INT8
RESOLVERS = [
    OpResolverType.BUILTIN_REF,
    OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
    OpResolverType.BUILTIN,
]


def data_of(content, buffer):
    if buffer.offset > 1:
        return content[buffer.offset : buffer.offset + buffer.size]
    return b"" if buffer.data is None else bytes(buffer.data)


def int8_tensors(content):
    return [tensor for graph in unpack(content).subgraphs for tensor in graph.tensors if tensor.type == INT8]


def without_weights(content, quantized):
    """The model in one form, less all that quantizing may change."""
    model = unpack(content)
    for buffer in model.buffers:
        buffer.data, buffer.offset, buffer.size = np.frombuffer(data_of(content, buffer), np.uint8), 0, 0
    for graph, other in zip(model.subgraphs, unpack(quantized).subgraphs, strict=True):
        for tensor, twin in zip(graph.tensors, other.tensors, strict=True):
            if twin.type == INT8:
                tensor.type, tensor.quantization, model.buffers[tensor.buffer].data = 0, None, None
    for code in model.operatorCodes:
        code.version = 1
    return pack(model)


class Prebuilt:
    """Stands in the object API for something that `build` writes, or has written."""

    def __init__(self, build):
        self.Pack = build


def future_table(builder, field, target):
    builder.StartObject(field + 1)
    builder.PrependUOffsetTRelativeSlot(field, target, 0)
    return builder.EndObject()


def follow(parent, field):
    position = parent.Indirect(parent.Pos + parent.Offset(4 + 2 * field))
    return flatbuffers.table.Table(parent.Bytes, position)


class Quantize(ProgramTest):
    def quantize(self, content, *flags):
        self.report = self.rung("quantize", self.save(content), "-o", "out.tflite", *flags).stdout
        return (self.folder / "out.tflite").read_bytes()

    def assert_runs_alike(self, original, quantized):
        reference = open_model(original)
        inputs = [normal(*detail["shape"]) for detail in reference.get_input_details()]
        for resolver in RESOLVERS:
            outputs = infer(open_model(quantized, resolver=resolver), inputs)
            for actual, expected in zip(outputs, infer(reference, inputs), strict=True):
                self.assertLess(np.linalg.norm(actual - expected), 0.05 * np.linalg.norm(expected), resolver)

    def assert_sound(self, original, count, *flags):
        quantized = self.quantize(original, *flags)
        self.assertEqual(len(int8_tensors(quantized)), count, self.report)
        self.assertEqual(without_weights(quantized, quantized), without_weights(original, quantized))
        self.assert_runs_alike(original, quantized)
        return quantized

    def assert_kept(self, model, cause):
        self.assertEqual(self.quantize(model), pack(model))
        self.assertIn("kept: " + cause, self.report)

    def assert_not_preserved(self, content, cause):
        self.assert_refused(cause, "quantize", self.save(content), "-o", "in.tflite")

    def test_a_network_shrinks_and_keeps_its_signature(self):
        original = pack(network())
        quantized = self.assert_sound(original, 4)
        self.assertLess(len(quantized), 0.4 * len(original))
        self.assertEqual([len(t.quantization.scale) for t in int8_tensors(quantized)], [64, 128, 96, 1])
        self.assertEqual([code.version for code in unpack(quantized).operatorCodes], [5, 6, 1, 12, 4])
        runner = open_model(quantized).get_signature_runner("main")
        self.assertEqual(runner(x=normal(2, 5, 4, 3))["y"].shape, (40, 24))
        self.assertEqual(self.quantize(quantized), quantized)

    def test_per_tensor(self):
        quantized = self.assert_sound(pack(network()), 4, "--per-tensor")
        self.assertEqual([len(set(t.quantization.scale)) for t in int8_tensors(quantized)], [1] * 4)

    def test_values_and_report(self):
        weights = uneven(32, 48)
        for flags, axis in ([], 1), (["--per-tensor"], None):
            quantized = self.quantize(dense_model(weights), *flags)
            (tensor,) = int8_tensors(quantized)
            values = unpack(quantized).buffers[tensor.buffer].data.view(np.int8).reshape(weights.shape)
            greatest = np.abs(weights).max(axis, keepdims=True)
            np.testing.assert_array_equal(tensor.quantization.scale, greatest.ravel() / 127)
            np.testing.assert_array_equal(values, np.round(weights * (127 / greatest)))
            self.assertFalse(tensor.quantization.zeroPoint.any())
            errors = values * (greatest / 127) - weights
            before, after, scales, worst, share = re.search(r"\[32,48\] +(.*)%", self.report)[1].split()
            self.assertEqual([int(before), int(scales)], [weights.nbytes, greatest.size])
            self.assertEqual(int(after), weights.size + 12 * greatest.size)
            self.assertAlmostEqual(float(worst) / np.abs(errors).max(), 1, delta=0.01)
            self.assertAlmostEqual(
                float(share), 100 * np.linalg.norm(errors) / np.linalg.norm(weights), delta=0.006
            )

    def test_names_stay_on_their_line(self):
        self.quantize(network())
        self.assertEqual(len(self.report.splitlines()), 6)
        self.assertNotIn("\x1b", self.report)

    def test_channels_of_equal_size_and_of_zeros(self):
        signs = np.sign(normal(32, 3, 3, 4))
        for weights in signs, signs * (np.arange(32) % 2).astype(np.float32)[:, None, None, None]:
            builder = ModelBuilder()
            inputs = [builder.input(normal(1, 5, 5, 4)), *map(builder.constant, [weights, normal(32)])]
            builder.apply("CONV_2D", inputs, [builder.tensor("float32")], options("Conv2D", **UNIT_STRIDES))
            self.assert_sound(builder.finish(), 1)

    def test_buffers_past_the_flatbuffer_and_a_zip_archive(self):
        for packer in pack, pack_outside:
            original = append_zip(packer(network()))
            quantized = self.assert_sound(original, 4)
            self.assertLess(len(quantized), 0.4 * len(original))
            with zipfile.ZipFile(io.BytesIO(quantized)) as archive:
                self.assertEqual((archive.read("labels.txt"), archive.testzip()), (b"cat\nowl\n", None))
                # Python forgives a directory that has moved; other readers do not.
                end = quantized.rindex(b"PK\5\6")
                self.assertEqual(int.from_bytes(quantized[end + 16 : end + 20], "little"), archive.start_dir)

    def test_other_endings_stay_at_the_end(self):
        for ending in append_zip(b""), b"signed by nobody":
            self.assertTrue(self.assert_sound(pack(network()) + ending, 4).endswith(ending))

    def test_large_custom_options_move_with_their_offset(self):
        model = dense_model()
        node = model.subgraphs[0].operators[0]
        node.largeCustomOptionsOffset, node.largeCustomOptionsSize = 2, 7
        node.largeCustomOptionsOffset = len(pack(model))
        quantized = self.quantize(pack(model) + b"options")
        self.assertEqual(
            quantized[unpack(quantized).subgraphs[0].operators[0].largeCustomOptionsOffset :], b"options"
        )
        self.assertEqual(len(int8_tensors(quantized)), 1)

    def test_shared_weights_are_quantized_once(self):
        builder = ModelBuilder()
        x, weights = builder.input(normal(2, 32)), builder.constant(uneven(32, 32))
        twin = builder.tensor("float32", shape=[32, 32], buffer=1)
        dense(builder, dense(builder, dense(builder, x, weights), weights), twin)
        model = unpack(builder.finish())
        model.subgraphs.append(copy.deepcopy(model.subgraphs[0]))
        self.assert_sound(pack(model), 4)
        self.assertIn("Quantized 1 of 1", self.report)

    def test_weights_that_serve_as_something_else_stay_float(self):
        builder = ModelBuilder()
        x = dense(builder, builder.input(normal(32, 32)), builder.constant(uneven(32, 32)))
        twin = builder.tensor("float32", shape=[32, 32], buffer=1)
        builder.apply("ADD", [x, twin], [builder.tensor("float32")], options("Add"))
        self.assert_kept(unpack(builder.finish()), "input 1 of ADD")
        model = dense_model()
        model.subgraphs[0].outputs = [1, 2]
        self.assert_kept(model, "also an output")
        model = dense_model()
        model.metadata = [table("Metadata", name="weights", buffer=1)]
        self.assert_kept(model, "also metadata")
        model = dense_model()
        model.subgraphs[0].tensors.append(table("Tensor", shape=[16, 64], buffer=1))
        self.assert_kept(model, "shared under another shape")

    def test_weights_that_int8_would_not_serve_stay_float(self):
        self.assert_kept(dense_model(normal(31, 33)), "fewer than 1024")
        self.assert_kept(dense_model(normal(512, 2)), "its scales would take as much room")
        self.assert_kept(dense_model(np.where(np.eye(32) == 1, np.inf, normal(32, 32))), "not all finite")

    def test_operators_that_litert_would_miscompute_stay_float(self):
        for cause, operator, settings, constants in [
            ("several batch axes", "BATCH_MATMUL", options("BatchMatMul"), [normal(32, 32)]),
            (
                "a grouped convolution",
                "CONV_2D",
                options("Conv2D", **UNIT_STRIDES),
                [normal(8, 3, 3, 16), normal(8)],
            ),
        ]:
            builder = ModelBuilder()
            inputs = [builder.input(normal(2, 3, 4, 32)), *map(builder.constant, constants)]
            builder.apply(operator, inputs, [builder.tensor("float32")], settings)
            self.assert_kept(unpack(builder.finish()), cause)

    def test_options_of_the_future_survive(self):
        model = network()
        node = model.subgraphs[0].operators[2]
        node.builtinOptionsType = 250
        node.builtinOptions = Prebuilt(
            lambda b: future_table(b, 9, future_table(b, 0, b.CreateString("kept")))
        )
        quantized = self.quantize(model)
        outer = schema.Model.GetRootAs(quantized).Subgraphs(0).Operators(2).BuiltinOptions()
        inner = follow(outer, 9)
        self.assertEqual(inner.String(inner.Pos + inner.Offset(4)), b"kept")
        self.assertEqual(len(int8_tensors(quantized)), 4)

    def test_options_that_may_refer_across_weights_are_refused(self):
        model, builder = dense_model(), flatbuffers.Builder()
        text, buffer = builder.CreateString("far"), model.buffers[1].Pack(builder)
        model.buffers[1] = Prebuilt(lambda b: buffer)
        model.subgraphs[0].operators[0].builtinOptions = Prebuilt(lambda b: future_table(b, 9, text))
        builder.Finish(model.Pack(builder), b"TFL3")
        self.assert_not_preserved(bytes(builder.Output()), "may refer across the weights")

    def test_what_cannot_be_preserved_is_refused(self):
        model = dense_model()
        model.buffers.append(Prebuilt(lambda b: future_table(b, 3, b.CreateString("new"))))
        self.assert_not_preserved(model, "field 3 of a buffer is newer than rung")
        model = dense_model()
        model.externalBuffers = [table("ExternalBuffer", id=1)]
        self.assert_not_preserved(model, "external buffers")
        damaged = append_zip(pack(dense_model())).replace(b"PK\1\2", b"PK\0\0")
        self.assert_not_preserved(damaged, "zip archive is damaged")
        model = dense_model()
        model.buffers.append(table("Buffer", offset=2, size=8))
        content = pack_outside(model)
        model.buffers[2].offset = model.buffers[1].offset + 8
        overlapping = pack(model) + content[len(pack(model)) :]
        self.assert_not_preserved(overlapping, "share part of their bytes")

    def test_the_output_may_be_the_input_and_a_failure_leaves_it_whole(self):
        expected = self.quantize(network())
        command = "quantize", "in.tflite", "-o", "in.tflite"
        self.assert_refused(
            "File too large",
            *command,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (999, 999)),
        )
        with open("/dev/full", "w") as full:
            self.assert_refused("standard output", *command, stdout=full)
        self.rung(*command)
        self.assertEqual((self.folder / "in.tflite").read_bytes(), expected)


if __name__ == "__main__":
    unittest.main()
