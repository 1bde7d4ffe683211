#!/usr/bin/env bash
# Packs the program, the tests and the benchmarks into build/rung-report.tar.gz. On another Linux machine with
# a GPU driver, unpack it and run rung-report/report.sh.
set -euo pipefail
cd "$(dirname "$0")/.."

programs=(rung rung_test rung_streaming_benchmark rung_dispatch_benchmark rung_product_benchmark rung_transpose_benchmark)
cmake --preset release
cmake --build --preset release --target "${programs[@]}"

folder=build/rung-report
rm -rf $folder
mkdir -p $folder/{bin,lib,loaders,licenses}
# The C and C++ runtimes stay the other machine's own, as its driver may need newer ones than these.
for program in "${programs[@]}"; do
  strip -o "$folder/bin/$program" "build/release/$program"
  ldd "build/release/$program" | awk '/libabsl|libbenchmark/ { print $3 }' | xargs cp -Lt $folder/lib
done
cp -Lt $folder/loaders /usr/lib/"$(g++ -print-multiarch)"/lib{OpenCL,vulkan}.so.1
for package in libabsl-dev libbenchmark-dev libcli11-dev libfp16-dev libgtest-dev libxxhash-dev nlohmann-json3-dev \
  glslang-dev spirv-tools ocl-icd-libopencl1 libvulkan1; do
  # Slim systems leave out /usr/share/doc.
  [[ ! -f /usr/share/doc/$package/copyright ]] || cp "/usr/share/doc/$package/copyright" "$folder/licenses/$package"
done
cp -r tests/data scripts/report.sh scripts/driver_settings.sh LICENSE $folder
tar -czf $folder.tar.gz -C build rung-report
du -h $folder.tar.gz
