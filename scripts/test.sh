#!/usr/bin/env bash
# Installs, builds, and runs the tests. Arguments go to ctest.
set -euo pipefail
cd "$(dirname "$0")/.."
export XDG_RUNTIME_DIR=${XDG_RUNTIME_DIR:-/tmp}

scripts/setup.sh test
source build/venv/bin/activate
cmake --preset release
cmake --build --preset release --parallel "$(nproc)"
ctest --preset release --parallel "$(nproc)" "$@"
