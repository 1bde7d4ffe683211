#!/usr/bin/env bash
# Installs what is missing on Debian 12. `setup.sh build` is enough to build rung and run it on the CPU
# drivers; `setup.sh test` adds the checkers, and Python tools in build/venv; `setup.sh arm` adds
# cross compilers and qemu-user.
set -euo pipefail
cd "$(dirname "$0")/.."

packages=(
  g++ cmake ninja-build ccache
  libabsl-dev libcli11-dev libflatbuffers-dev libfp16-dev libxxhash-dev nlohmann-json3-dev
  libbenchmark-dev libgmock-dev libgtest-dev
  opencl-c-headers ocl-icd-libopencl1 pocl-opencl-icd
  libvulkan-dev glslang-dev glslang-tools spirv-tools mesa-vulkan-drivers
)
if [[ ${1:-} == test ]]; then
  packages+=(vulkan-validationlayers oclgrind locales git clang clang-format clang-tidy libclang-rt-14-dev python3-venv)
  packages+=(python3-dev pkgconf)
elif [[ ${1:-} == arm ]]; then
  packages+=(g++-aarch64-linux-gnu g++-arm-linux-gnueabihf qemu-user)
fi

missing=()
for package in "${packages[@]}"; do
  [[ $(dpkg-query -Wf '${Status}' "$package" 2>/dev/null) == *" installed" ]] || missing+=("$package")
done
if ((${#missing[@]})); then
  as_root=(env DEBIAN_FRONTEND=noninteractive)
  ((EUID == 0)) || as_root=(sudo "${as_root[@]}")
  "${as_root[@]}" apt-get update
  "${as_root[@]}" apt-get install -y --no-install-recommends "${missing[@]}"
fi

if [[ ${1:-} == test ]]; then
  [[ -d build/venv ]] || /usr/bin/python3 -m venv build/venv
  build/venv/bin/pip install --quiet --disable-pip-version-check -r scripts/requirements.txt
fi
