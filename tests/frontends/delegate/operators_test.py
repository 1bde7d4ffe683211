"""One-operator models through the delegate, against LiteRT's reference kernels.

cases.py says how the environment selects them, and harness.py how it names the delegate.
"""

import unittest

import numpy as np
from ai_edge_litert.schema_py_generated import Padding
from cases import generate, selected
from harness import DelegateTest, load, partitions
from model_builder import Grid, ModelBuilder, infer, open_model, options


class Operators(DelegateTest):
    @classmethod
    def setUpClass(cls):
        cls.delegate = load(verbose=True)

    @classmethod
    def tearDownClass(cls):
        del cls.delegate

    def open_delegated(self, model):
        subject = self.open(model, self.delegate)
        self.assertEqual(len(partitions(subject)), 1, self.log)
        self.assertRegex(self.log, r"rung: (\d+) of \1 nodes")
        return subject

    def test_generated_models(self):
        for key in selected():
            with self.subTest("-".join(map(str, key))):
                case = generate(*key)
                subject, reference = self.open_delegated(case.model), open_model(case.model)
                # A second run, on other data, finds what the first left behind.
                for inputs in case.inputs, [np.flip(x, 0).copy() if x.ndim > 1 else x for x in case.inputs]:
                    self.assert_like_reference(subject, reference, inputs, case.tolerance)

    def test_padding_contributes_the_zero_point(self):
        for operator, name in ("CONV_2D", "Conv2D"), ("DEPTHWISE_CONV_2D", "DepthwiseConv2D"):
            m = ModelBuilder()
            x = m.input(np.full([1, 1, 1, 1], -127, np.int8), Grid(1, -128))
            ones = m.constant(np.ones([1, 3, 3, 1], np.int8), Grid(1))
            bias = m.constant(np.zeros(1, np.int32), Grid(1))
            settings = options(name, padding=Padding.SAME, strideH=1, strideW=1)
            m.apply(operator, [x, ones, bias], [m.tensor(np.int8, Grid(1))], settings)
            self.assertEqual(infer(self.open_delegated(m.finish()), m.input_values)[0].item(), 1)

    def test_an_index_out_of_range_is_an_error(self):
        for operator in "GATHER", "GATHER_ND":
            m, table = ModelBuilder(), np.float32([10, 20, 30])
            m.apply(
                operator,
                [m.input(table), m.input(np.int32([[0]]))],
                [m.tensor(np.float32)],
                options("Gather"),
            )
            subject = self.open_delegated(m.finish())
            for index in -1, 3:
                with self.assertRaisesRegex(RuntimeError, f"rung: .*{operator}"):
                    infer(subject, [table, np.int32([[index]])])
            self.assertEqual(infer(subject, [table, np.int32([[2]])])[0].item(), 30)


if __name__ == "__main__":
    unittest.main()
