"""Files that the .tflite reader must refuse: quickly, in little memory, and naming the cause."""

import resource
import unittest

import flatbuffers
import numpy as np
from model_files import ProgramTest, dense_model, network, pack, pack_outside, table


def limit_resources():
    resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))
    # It stops runaway work, which would take a minute or more, and leaves room for a busy machine.
    resource.setrlimit(resource.RLIMIT_CPU, (5, 5))


class Shared:
    """Is written once, however often the object API meets it."""

    def __init__(self, item):
        self.item, self.offset = item, None

    def Pack(self, builder: flatbuffers.Builder):
        self.offset = self.offset or self.item.Pack(builder)
        return self.offset


class Reader(ProgramTest):
    def setUp(self):
        super().setUp()
        self.start(dense_model())

    def start(self, model):
        self.model, self.graph = model, model.subgraphs[0]

    def refuses(self, cause, content=None):
        name = self.save(self.model if content is None else content)
        for command in ["quantize", name, "-o", "out"], ["run", name, "-o", "out"]:
            self.assert_refused(cause, *command, preexec_fn=limit_resources)
        self.start(dense_model())

    def test_what_is_no_model(self):
        self.refuses("truncated", b"")
        self.refuses("not a .tflite file", b"\x93NUMPY" + bytes(99))
        self.model.version = 4
        self.refuses("version 4")
        self.model.subgraphs = []
        self.refuses("no subgraph")
        self.assert_refused("No such file", "quantize", "missing", "-o", "out")
        self.assert_refused("not a regular file", "quantize", ".", "-o", "out")

    def test_truncated_files(self):
        for content in pack(network()), pack_outside(network()):
            for size in [*np.geomspace(4, len(content) / 2, 12, dtype=int), len(content) - 8]:
                self.refuses("truncated", content[:size])

    def test_graphs_that_cannot_run_in_order(self):
        self.graph.operators[0].inputs = [2, 1, -1]
        self.refuses("cyclic or out of order: operator 0 reads tensor 2")
        self.start(network())
        self.graph.operators.reverse()
        self.refuses("before operator 1 writes it")
        self.graph.operators *= 2
        self.refuses("tensor 2 is written twice")
        self.graph.operators[0].outputs = [1]
        self.refuses("writes tensor 1, which is a constant")
        self.graph.inputs = []
        self.refuses("tensor 0 is read, but has no data")

    def test_indices_out_of_range(self):
        self.graph.operators[0].inputs = [0, 3]
        self.refuses("operator 0: tensor index 3 is out of range")
        self.graph.operators[0].outputs = [-1]
        self.refuses("tensor index -1 is out of range")
        self.graph.operators[0].opcodeIndex = 2**32 - 1
        self.refuses("operator code index 4294967295")
        self.graph.outputs = [2**31 - 1]
        self.refuses("outputs: tensor index 2147483647")
        self.graph.tensors[1].buffer = 2
        self.refuses("tensor 1: buffer index 2")
        self.model.metadata = [table("Metadata", buffer=7)]
        self.refuses("metadata 0: buffer index 7")
        self.model.signatureDefs = [table("SignatureDef", subgraphIndex=1)]
        self.refuses("signature 0: subgraph index 1")
        self.model.signatureDefs = [table("SignatureDef", inputs=[table("TensorMap", tensorIndex=3)])]
        self.refuses("input 0: tensor index 3")
        self.model.buffers.append(table("Buffer", offset=8, size=2**64 - 4))
        self.refuses("given by the offset")

    def test_unsound_quantization(self):
        for cause, scales, zero_points, axis in [
            ("scale of 0", [0.0], [0], 0),
            ("scale of 0", [1, 0], [0], 0),
            ("scale of -1", [1, -1], [0, 0], 0),
            ("scale of nan", [np.nan], [0], 0),
            ("1 scales and 0 zero points", [1], None, 0),
            ("is not an int32", [1], [2**31], 0),
            ("3 scales along axis 0 of shape [2,32]", [1, 1, 1], [0], 0),
            ("along axis 9", [1, 1], [0], 9),
        ]:
            self.graph.tensors[0].type = 9
            self.graph.tensors[0].quantization = table(
                "QuantizationParameters", scale=scales, zeroPoint=zero_points, quantizedDimension=axis
            )
            self.refuses(cause)

    def test_a_scale_of_zero_for_weights_that_are_not(self):
        self.graph.tensors[1].type = 9
        self.graph.tensors[1].quantization = table(
            "QuantizationParameters", scale=[1] * 31 + [0], zeroPoint=[0]
        )
        self.refuses("scale of 0")

    def test_unsound_shapes(self):
        for cause, shape in [
            ("over the limit of 2147483647 elements", [2**20, 2**20]),
            ("above the limit of 2^56", [2**31 - 1] * 8),
            ("negative dimension", [-2, 32]),
            ("needs 4224 bytes, and buffer 1 has 4096", [33, 32]),
        ]:
            self.graph.tensors[1].shape = shape
            self.refuses(cause)

    def test_tables_and_vectors_shared_many_times_over(self):
        for small in (
            table("Tensor"),
            table("Tensor", shape=[1], quantization=table("QuantizationParameters")),
        ):
            self.model.subgraphs = [Shared(table("SubGraph", tensors=[Shared(small)] * 9999))] * 9999
            self.refuses("over the limit of 500000 tables")
        self.graph.tensors += [Shared(table("Tensor", name="x" * 10**6))] * 9999
        self.refuses("shared so often")
        self.graph.operators = [Shared(table("Operator", inputs=np.zeros(10**6, np.int32)))] * 9999
        self.refuses("shared so often")
        self.model.operatorCodes[0].customCode = "x" * 10**6
        self.graph.operators = [Shared(table("Operator"))] * 9999
        self.refuses("shared so often")


if __name__ == "__main__":
    unittest.main()
