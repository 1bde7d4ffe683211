"""How OpenCL is found, with Android's libraries mocked. Arguments: the example, the mock, the real loader."""

import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

EXAMPLE, MOCK, LOADER = sys.argv[1:4]
OPENCL = ["libOpenCL.so.1", "libOpenCL.so", "libOpenCL-pixel.so", "libGLES_mali.so", "libmali.so"]
VULKAN = ["libvulkan.so.1", "libvulkan.so"]
RESULT = "-1 -0.25 0 0.5 1"


def run(system, vendor=None, hidden=(*OPENCL, *VULKAN)):
    """Runs the example where those names lead to those files. An empty file hides an installed library."""
    with tempfile.TemporaryDirectory() as system_folder, tempfile.TemporaryDirectory() as vendor_folder:
        for folder, links in (system_folder, system), (vendor_folder, vendor or {}):
            for name, target in links.items():
                Path(folder, name).symlink_to(target)
        for name in set(hidden) - set(system):
            Path(system_folder, name).touch()
        settings = {"LD_LIBRARY_PATH": system_folder, "RUNG_MOCK_VENDOR_FOLDER": vendor_folder}
        done = subprocess.run([EXAMPLE], env=os.environ | settings, capture_output=True, text=True)
        return done.stdout + done.stderr


class Finding(unittest.TestCase):
    def test_by_each_plain_name(self):
        for name in "libOpenCL.so", "libGLES_mali.so", "libmali.so":
            self.assertIn(RESULT, run({name: LOADER}), name)

    def test_through_a_pixels_wrapper(self):
        self.assertIn(RESULT, run({"libOpenCL-pixel.so": MOCK}))

    def test_among_the_makers_libraries(self):
        for vendor in {"libOpenCL.so": LOADER}, {"libOpenCL-pixel.so": MOCK}:
            self.assertIn(RESULT, run({"libvndksupport.so": MOCK}, vendor))
            self.assertNotIn(RESULT, run({}, vendor))

    def test_past_a_library_without_the_functions(self):
        other = next(Path(LOADER).parent.glob("libm.so.*"))
        self.assertIn(RESULT, run({"libOpenCL.so": other, "libmali.so": LOADER}))
        self.assertIn("libOpenCL.so: the loader lacks clGetPlatformIDs", run({"libOpenCL.so": other}))

    def test_without_opencl_the_default_is_vulkan(self):
        self.assertIn(RESULT, run({}, hidden=OPENCL))

    def test_with_neither_the_error_names_every_library(self):
        error = run({"libvndksupport.so": MOCK})
        for name in "no device", *OPENCL, *VULKAN:
            self.assertIn(name, error)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
