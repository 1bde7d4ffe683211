#!/usr/bin/env bash
# Installs, builds, and runs fake-quant on both APIs, printing devices, exactness and speed.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/driver_settings.sh

scripts/setup.sh build
cmake --preset release
cmake --build --preset release --target rung

rung=build/release/rung
echo
$rung devices
for backend in opencl vulkan; do
  echo
  $rung check --backend $backend
  echo
  $rung bench QuantizeAndDequantize f32:8x112x112x96 min=-6 max=6 scale=0.047 --backend $backend
  $rung bench FakeQuantWithMinMaxVarsPerChannel f32:8x112x112x96 f32:96 f32:96 --backend $backend
done
