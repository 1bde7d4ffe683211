#!/usr/bin/env bash
# Prints one report of exactness and speed for this machine's devices. It runs from the archive that
# pack_report.sh makes, and writes only to a temporary folder. Exit status 1 means that a check failed.
# An argument is a regular expression that picks the benchmarks to run.
set -uo pipefail
cd "$(dirname "$0")"
source driver_settings.sh

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export XDG_CACHE_HOME=$scratch
export LD_LIBRARY_PATH=$PWD/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}

# A machine's own loaders know its drivers best. Containers often lack them, and NVIDIA's ICD file too.
installed=$(PATH=$PATH:/sbin ldconfig -p)
for loader in loaders/*; do
  [[ $installed == *"${loader#*/}"* ]] || cp "$loader" "$scratch"
done
LD_LIBRARY_PATH+=:$scratch
if [[ -z ${OCL_ICD_VENDORS:-} && $installed == *libnvidia-opencl* ]] && ! grep -qrs nvidia /etc/OpenCL/vendors; then
  echo libnvidia-opencl.so.1 >"$scratch/nvidia.icd"
  export OCL_ICD_VENDORS=$scratch
fi

echo "== Devices"
bin/rung devices | tee "$scratch/devices" || exit 1
backends=$(grep -oE '^(opencl|vulkan)' "$scratch/devices" | uniq)
for backend in $backends; do
  for profile in full minimal; do
    (RUNG_PROFILE=$profile bin/rung_test --gtest_brief=1 --gtest_filter="*/$backend" || touch "$scratch/failed") \
      >"$scratch/$backend.$profile" 2>&1 &
  done
done
for backend in $backends; do
  printf '\n== Exactness on %s\n' "$backend"
  bin/rung check --backend "$backend" || touch "$scratch/failed"
done
wait
for backend in $backends; do
  for profile in full minimal; do
    printf '\n== Tests on %s, %s profile\n' "$backend" $profile
    grep -v '^Running main' "$scratch/$backend.$profile"
  done
done

printf '\n== Speed\n'
for benchmark in dispatch streaming product transpose; do
  bin/rung_${benchmark}_benchmark --benchmark_filter="${1:-.}" 2>"$scratch/log" |
    sed -En 's|/iterations:1/manual_time| |; s/us +[0-9.e+]+ us +1 /us /; /^(opencl|vulkan)/p' || tail -n 3 "$scratch/log"
done

if [[ -e $scratch/failed ]]; then
  printf '\nSOME CHECK FAILED: see above.\n'
  exit 1
fi
printf '\nEvery check passed.\n'
