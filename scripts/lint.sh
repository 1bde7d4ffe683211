#!/usr/bin/env bash
# Checks the format and lints all code. Run test.sh and test_package.sh first, for the tools and the compile commands.
set -euo pipefail
cd "$(dirname "$0")/.."
source build/venv/bin/activate

git ls-files -z '*.c' '*.cc' '*.h' | xargs -0 clang-format --dry-run --Werror
ruff format --check
ruff check
git ls-files -z '*.py' ':!tests' | xargs -0 mypy
clang-tidy -p build/wheel --quiet frontends/python/native.cc 2> >(grep -v 'warnings\? generated' >&2)
git ls-files -z '*.cc' ':!frontends/python' | xargs -0 -n 1 -P "$(nproc)" clang-tidy -p build/release --quiet 2> >(grep -v 'warnings\? generated' >&2)
