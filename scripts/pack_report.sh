#!/usr/bin/env bash
# Packs the program, the tests and the benchmarks into build/rung-report.tar.gz. On another Linux machine with
# a GPU driver, unpack it and run rung-report/report.sh. `pack_report.sh aarch64` cross-compiles
# build/rung-report-aarch64.tar.gz.
set -euo pipefail
cd "$(dirname "$0")/.."

preset=${1:-release}
case $preset in
  release) root='' tools='' archive=build/rung-report.tar.gz ;;
  aarch64)
    scripts/arm_sysroot.sh
    root=build/arm-sysroot tools=aarch64-linux-gnu- archive=build/rung-report-aarch64.tar.gz
    ;;
  *) echo "The argument is aarch64, or none for this machine's processor." >&2 && exit 2 ;;
esac
libraries=$root/usr/lib/$(${tools}g++ -print-multiarch)

programs=(rung rung_test rung_streaming_benchmark rung_dispatch_benchmark rung_product_benchmark rung_transpose_benchmark)
cmake --preset "$preset"
cmake --build --preset "$preset" --parallel "$(nproc)" --target "${programs[@]}"

folder=build/$preset/rung-report
rm -rf "$folder"
mkdir -p "$folder"/{bin,lib,loaders,licenses}

# The C and C++ runtimes stay the other machine's own, as its driver may need newer ones than these.
copy_needs() {
  local name
  for name in $(readelf -d "$1" | grep NEEDED | grep -oE 'lib(absl|benchmark)[^]]*'); do
    [[ ! -e $folder/lib/$name ]] || continue
    cp -L "$libraries/$name" "$folder/lib"
    copy_needs "$folder/lib/$name"
  done
}
for program in "${programs[@]}"; do
  ${tools}strip -o "$folder/bin/$program" "build/$preset/$program"
  copy_needs "$folder/bin/$program"
done
cp -Lt "$folder/loaders" "$libraries"/lib{OpenCL,vulkan}.so.1
for package in libabsl-dev libbenchmark-dev libcli11-dev libflatbuffers-dev libfp16-dev libgtest-dev libxxhash-dev \
  nlohmann-json3-dev glslang-dev spirv-tools ocl-icd-libopencl1 libvulkan1; do
  # Slim systems leave out /usr/share/doc.
  notice=$root/usr/share/doc/$package/copyright
  [[ ! -f $notice ]] || cp "$notice" "$folder/licenses/$package"
done
cp -r tests/data scripts/report.sh scripts/driver_settings.sh LICENSE "$folder"
tar -czf $archive -C "build/$preset" rung-report
du -h $archive
