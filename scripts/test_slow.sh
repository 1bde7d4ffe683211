#!/usr/bin/env bash
# The checks that are too slow for every change. Name the ones to run, or none for all:
#   sanitizers  the tests under ASan and UBSan
#   threads     the rules for threads under ThreadSanitizer
#   fuzzers     ten minutes of each fuzzer
#   exhaustive  all 2^32 floats, on both back ends in both profiles
#   graphs      200 random networks, fused and unfused, on both back ends in both profiles
#   delegate    50 more models of each LiteRT operator and type, 100 reloads and 10,000 runs
#   drivers     the device tests on Intel's CPU runtime and on newer PoCL and lavapipe (needs micromamba)
#   backends    a build with each back end left out
#   arm         a build for aarch64 and its tests under qemu-user, and the delegate's declarations on 32-bit Arm
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/driver_settings.sh
scripts/setup.sh test
source build/venv/bin/activate
root=$PWD

sanitizers() {
  cmake --preset sanitize
  cmake --build --preset sanitize --parallel "$(nproc)" --target rung_test rung_quant_test
  # The CPU drivers leak what their compilers allocate, so only the host tests look for leaks. glibc leaks LOCPATH.
  echo leak:argz_add_sep >build/sanitize/known-leaks
  LSAN_OPTIONS=suppressions=$root/build/sanitize/known-leaks ctest --test-dir build/sanitize --output-on-failure -R 'host|quant'
  ASAN_OPTIONS=detect_leaks=0 ctest --test-dir build/sanitize --output-on-failure --parallel "$(nproc)" -R '^(opencl|vulkan)'
}

threads() {
  cmake --preset release -B build/threads -DCMAKE_CXX_FLAGS_RELEASE="-O0 -g1 -fsanitize=thread" -DRUNG_SMALL=OFF
  cmake --build build/threads --parallel "$(nproc)" --target rung_threads_test
  # The sanitizer cannot see how the drivers, which are built without it, order their own threads.
  TSAN_OPTIONS="halt_on_error=1 ignore_noninstrumented_modules=1" build/threads/rung_threads_test --gtest_brief=1
}

fuzzers() {
  scripts/fuzz.sh -max_total_time=600
}

build_release() {
  cmake --preset release
  cmake --build --preset release --parallel "$(nproc)"
}

exhaustive() {
  build_release
  for backend in opencl vulkan; do
    for profile in full minimal; do
      RUNG_PROFILE=$profile build/release/rung check --exhaustive --backend $backend
    done
  done
}

graphs() {
  build_release
  for profile in full minimal; do
    RUNG_PROFILE=$profile RUNG_TEST_GRAPHS=200 build/release/rung_test --gtest_brief=1 --gtest_filter='RandomGraphs.*'
  done
}

delegate() {
  build_release
  local -x RUNG_DELEGATE=build/release/librung_delegate.so RUNG_BACKEND
  for RUNG_BACKEND in opencl vulkan; do
    for profile in full minimal; do
      RUNG_PROFILE=$profile RUNG_CASE_SEED=100 RUNG_CASE_COUNT=50 python3 tests/frontends/delegate/operators_test.py
    done
    RUNG_RELOADS=100 RUNG_RUNS=10000 python3 tests/frontends/delegate/life_cycle_test.py
  done
}

drivers() {
  build_release
  for package in intel-opencl-rt pocl-cpu mesa-lavapipe; do
    prefix=$root/build/drivers/$package
    [[ -d $prefix ]] || micromamba create --yes --quiet --prefix "$prefix" -c conda-forge $package
    backend=opencl
    [[ $package == mesa-lavapipe ]] && backend=vulkan
    for profile in full minimal; do
      echo "$package, $profile profile"
      # These drivers need a newer C++ runtime than the system's.
      (cd tests && LD_LIBRARY_PATH=$prefix/lib OCL_ICD_VENDORS=$prefix/etc/OpenCL/vendors VK_ICD_FILENAMES=$prefix/share/vulkan/icd.d/lvp_icd.$(uname -m).json \
        RUNG_PROFILE=$profile "$root/build/release/rung_test" --gtest_brief=1 --gtest_filter="*/$backend")
    done
  done
}

backends() {
  for pair in VULKAN:opencl OPENCL:vulkan; do
    folder=build/only-${pair#*:}
    cmake --preset release -B "$folder" "-DRUNG_${pair%:*}=OFF" -DRUNG_BUILD_TESTS=OFF
    cmake --build "$folder" --parallel "$(nproc)"
    "$folder/rung" check | grep "(${pair#*:}"
  done
}

arm() {
  scripts/arm_sysroot.sh
  arm-linux-gnueabihf-g++ -std=c++20 -fsyntax-only -include frontends/delegate/abi.h -x c++ /dev/null
  cmake --preset aarch64
  cmake --build --preset aarch64 --parallel "$(nproc)" --target rung rung_delegate_plugin rung_c_test rung_quant_test rung_test
  local built=$root/build/aarch64 sysroot=$root/build/arm-sysroot
  if aarch64-linux-gnu-objdump -d "$built"/*/librung_*.a | grep -E '\s(fn?m(add|sub)|fml[as])\s'; then
    echo "The host code fuses these multiplies and adds." >&2 && exit 1
  fi
  local -x QEMU_LD_PREFIX=$sysroot QEMU_CPU=cortex-a72 VK_ICD_FILENAMES=$sysroot/usr/share/vulkan/icd.d/lvp_icd.aarch64.json
  # PoCL finds its files from its own path, sees this machine's /proc/cpuinfo, and runs this machine's linker.
  local -x OCL_ICD_VENDORS=$sysroot/usr/lib/aarch64-linux-gnu/libpocl.so.2 POCL_LLVM_CPU_NAME=cortex-a72
  local -x COMPILER_PATH=/usr/aarch64-linux-gnu/bin LIBRARY_PATH=/usr/lib/gcc-cross/aarch64-linux-gnu/12:/usr/aarch64-linux-gnu/lib
  qemu-aarch64 "$built/rung_quant_test" --gtest_brief=1
  ctest --test-dir "$built" -R make_locale
  (cd tests && LOCPATH=$built/tests qemu-aarch64 "$built/rung_test" --gtest_brief=1 --gtest_filter='-*/opencl:*/vulkan')
  # Emulated, the drivers' compilers are too slow for all the device tests.
  for backend in opencl vulkan; do
    qemu-aarch64 "$built/rung_c_test" $backend
    qemu-aarch64 "$built/rung" check --backend $backend
  done
}

(($#)) || set -- sanitizers threads fuzzers exhaustive graphs delegate drivers backends arm
for check in "$@"; do
  case $check in
    sanitizers | threads | fuzzers | exhaustive | graphs | delegate | drivers | backends | arm) $check ;;
    *) echo "There is no check '$check'." >&2 && exit 2 ;;
  esac
done
