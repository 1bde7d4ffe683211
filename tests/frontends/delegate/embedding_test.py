"""The delegate on a host's queue and buffers. RUNG_HOST names tests/embedding/python_host.cc's library."""

import ctypes
import gc
import os
import unittest
from ctypes import c_int64, c_size_t, c_uint64, c_void_p

import numpy as np
from harness import DELEGATE, DelegateTest
from life_cycle_test import Chain, pixels, resize
from model_builder import infer, open_model

HOST, RUNG = ctypes.CDLL(os.environ["RUNG_HOST"]), ctypes.CDLL(DELEGATE)
for function in HOST.host_open, HOST.host_upload, RUNG.rung_delegate_create_opencl:
    function.restype = c_void_p
RUNG.rung_delegate_create_vulkan.restype = c_void_p
Reporter = ctypes.CFUNCTYPE(None, ctypes.c_char_p)


class OnOpenCl(DelegateTest):
    API = "opencl"

    def setUp(self):
        self.errors, adoptable = [], c_void_p()
        self.reporter = Reporter(lambda message: self.errors.append(message.decode()))
        self.host = c_void_p(HOST.host_open(self.API == "vulkan", ctypes.byref(adoptable)))
        self.delegate = self.create(adoptable)
        self.assertTrue(self.delegate, self.errors)

    def tearDown(self):
        gc.collect()
        RUNG.rung_delegate_destroy(self.delegate)
        HOST.host_close(self.host)

    def create(self, adoptable):
        create = getattr(RUNG, f"rung_delegate_create_{self.API}")
        return c_void_p(create(adoptable, None, None, c_size_t(0), self.reporter))

    def _get_native_delegate_pointer(self):
        """All that an interpreter asks of a delegate object."""
        return self.delegate.value

    def upload(self, array):
        return HOST.host_upload(self.host, c_void_p(array.ctypes.data), c_size_t(array.nbytes))

    def download(self, buffer, like):
        array = np.empty_like(like)
        HOST.host_download(self.host, c_void_p(buffer), c_void_p(array.ctypes.data), c_size_t(array.nbytes))
        return array

    def bind(self, tensor, buffer, size, offset=0):
        """Returns the error, which is empty if there is none."""
        self.errors.clear()
        place = c_uint64(buffer), c_int64(offset), c_int64(size)
        failed = RUNG.rung_delegate_bind_buffer(self.delegate, tensor, *place, self.reporter)
        self.assertEqual(failed, len(self.errors))
        return "".join(self.errors)

    def open_chain(self, steps):
        model = Chain(steps).finish()
        subject = self.open(model, self)
        (first,), (last,) = subject.get_input_details(), subject.get_output_details()
        return subject, open_model(model), first["index"], last["index"]

    def test_both_ends_in_the_hosts_buffers(self):
        subject, reference, first, last = self.open_chain("convolve add convolve")
        self.assertIn("3 of 3 nodes", self.log)
        for seed, shape in enumerate([[1, 6, 5, 8], [1, 6, 5, 8], [2, 9, 3, 8]]):
            x = pixels(shape, seed)
            result = self.upload(np.zeros_like(x))
            for interpreter in subject, reference:
                resize(interpreter, shape)
            self.assertEqual(self.bind(first, self.upload(x), x.size) + self.bind(last, result, x.size), "")
            subject.tensor(last)().fill(77)
            untouched = infer(subject, [np.zeros_like(x)])[0]
            np.testing.assert_array_equal(self.download(result, x), infer(reference, [x])[0])
            np.testing.assert_array_equal(untouched, 77)
        self.assertEqual(self.bind(first, 0, 0) + self.bind(last, 0, 0), "")
        self.assert_like_reference(subject, reference, [pixels(shape, 9)])

    def test_a_binding_lasts_through_a_resize_that_fits(self):
        subject, reference, first, _ = self.open_chain("add reverse add")
        x, padding = pixels([1, 3, 5, 8]), np.zeros(4096, np.int8)
        buffer = self.upload(np.concatenate([padding, x.ravel(), padding]))
        self.assertEqual(self.bind(first, buffer, pixels().size, offset=4096), "")
        subject.invoke()
        for interpreter in subject, reference:
            resize(interpreter, x.shape)
        np.testing.assert_array_equal(infer(subject, [np.zeros_like(x)]), infer(reference, [x]))
        resize(subject, [2, 6, 5, 8])
        with self.assertRaisesRegex(RuntimeError, "the buffer of tensor .* does not lie within"):
            subject.invoke()

    def test_refusals(self):
        self.assertFalse(self.create(None))
        self.assertIn("is null", self.errors[0])
        buffer = self.upload(pixels())
        self.assertIn("not been applied", self.bind(0, buffer, 240))
        subject, reference, first, last = self.open_chain("add add reverse")
        self.assertIn("left to the CPU", self.bind(last, buffer, 240))
        for tensor in first + 1, first + 2, -1, 999:
            self.assertIn("no input or output", self.bind(tensor, buffer, 240))
        self.assertIn("not a multiple", self.bind(first, buffer, 100, offset=4))
        self.assertIn("no part of a buffer", self.bind(first, buffer, -1))
        self.assert_like_reference(subject, reference, [pixels()])


class OnVulkan(OnOpenCl):
    API = "vulkan"


if __name__ == "__main__":
    unittest.main()
