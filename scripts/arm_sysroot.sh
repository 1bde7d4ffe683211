#!/usr/bin/env bash
# Unpacks Debian's arm64 libraries and CPU drivers into build/arm-sysroot, for the aarch64 preset and for qemu-user.
# Installing them instead would replace some of this machine's own packages.
set -euo pipefail
cd "$(dirname "$0")/.."
scripts/setup.sh arm

sysroot=$PWD/build/arm-sysroot
[[ ! -e $sysroot/complete ]] || exit 0
state=$PWD/build/arm-packages
mkdir -p "$state"/{lists,archives}/partial "$sysroot"
touch "$state/status"
apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Debug::NoLocking=1
  -o "Dir::State::lists=$state/lists" -o "Dir::State::status=$state/status" -o "Dir::Cache=$state")
"${apt[@]}" update
"${apt[@]}" install --download-only --no-install-recommends --yes \
  libstdc++-12-dev libabsl-dev libcli11-dev libflatbuffers-dev libfp16-dev libxxhash-dev nlohmann-json3-dev \
  libbenchmark-dev libgmock-dev libgtest-dev opencl-c-headers ocl-icd-libopencl1 pocl-opencl-icd \
  libvulkan-dev glslang-dev glslang-tools spirv-tools mesa-vulkan-drivers
for package in "$state"/archives/*.deb; do dpkg -x "$package" "$sysroot"; done
# An absolute link would lead out of the sysroot.
find "$sysroot" -type l -lname '/*' | while read -r link; do
  ln -sfnr "$sysroot$(readlink "$link")" "$link"
done
rm -r "$state"
touch "$sysroot/complete"
