#!/usr/bin/env bash
# Uses rung as others get it: installed, as part of their build, and as a wheel. Run test.sh first.
set -euo pipefail
cd "$(dirname "$0")/.."
export XDG_RUNTIME_DIR=${XDG_RUNTIME_DIR:-/tmp}
source build/venv/bin/activate
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
prefix=$scratch/prefix

fail() { echo "$1" >&2 && exit 1; }
quietly() { "$@" >"$scratch/log" 2>&1 || fail "$(cat "$scratch/log")"; }
run_example() { "$@" | grep -F -- '-1 -0.25 0 0.5 1 '; }

echo "== Installed, and then moved"
quietly cmake --install build/release --prefix "$scratch/elsewhere"
mv "$scratch/elsewhere" "$prefix"
"$prefix/bin/rung" --version
for language in C CXX; do
  quietly cmake -S tests/package -B "$scratch/$language" -G Ninja -DLANGUAGE=$language "-DCMAKE_PREFIX_PATH=$prefix"
  quietly cmake --build "$scratch/$language"
  run_example "$scratch/$language/consumer"
done
read -ra flags <<<"$(PKG_CONFIG_PATH=$prefix/lib/pkgconfig pkg-config --cflags --libs rung)"
cc -std=c99 -pedantic -Werror examples/fake_quant.c "${flags[@]}" -o "$scratch/example"
LD_LIBRARY_PATH=$prefix/lib run_example "$scratch/example"

for library in "$prefix"/lib/*.so; do
  ! nm -Dj --defined-only "$library" | grep -Ev '^(rung|tflite_plugin)_' || fail "$library exports these."
  ! readelf -lW "$library" | grep LOAD | grep -v '0x4000$' || fail "$library does not suit 16 KB pages."
done

echo "== In another project's build"
quietly cmake -S tests/package -B "$scratch/fetched" -G Ninja -DLANGUAGE=CXX "-DRUNG_SOURCE=$PWD"

# These two builds have the release preset's flags, and folders beside its own, so ccache has most objects.
echo "== The delegate with OpenCL alone"
export CCACHE_BASEDIR=$PWD
quietly cmake --preset release -B build/only-opencl -DRUNG_VULKAN=OFF -DRUNG_BUILD_TESTS=OFF
quietly cmake --build build/only-opencl --parallel "$(nproc)" --target rung_delegate_plugin
strip -o "$scratch/stripped.so" build/only-opencl/librung_delegate.so
bytes=$(stat -c %s "$scratch/stripped.so")
echo "$bytes bytes"
((bytes <= 1200000)) || fail "That is over 1.2 MB."

echo "== The wheel"
defines='RUNG_WERROR=ON;CMAKE_CXX_COMPILER_LAUNCHER=ccache;CMAKE_EXPORT_COMPILE_COMMANDS=ON'
CXX=${CXX:-c++} SKBUILD_CMAKE_DEFINE="$defines;CMAKE_CXX_FLAGS_RELEASE=-O2 -DNDEBUG" \
  quietly pip wheel . --no-build-isolation --no-deps --wheel-dir "$scratch"
python3 -m venv --without-pip "$scratch/venv"
quietly pip --python "$scratch/venv/bin/python" install --no-compile -c scripts/requirements.txt \
  "$(echo "$scratch"/rung-*.whl)[litert]"
XDG_CACHE_HOME=$scratch "$scratch/venv/bin/python" -B tests/frontends/python/package_test.py
