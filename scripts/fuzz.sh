#!/usr/bin/env bash
# fuzz.sh [NAME...] -FLAG... runs each fuzzer of tests/fuzz, or those named, under ASan and UBSan. The flags are
# libFuzzer's, and say when to stop: -max_total_time=SECONDS or -runs=COUNT.
# Run test.sh first, for the tools. Corpora, logs and the input of a finding are kept in build/sanitize/fuzz.
set -euo pipefail
cd "$(dirname "$0")/.."
source build/venv/bin/activate
names=()
while [[ ${1:?Say when to stop, as with -max_total_time=60.} != -* ]]; do names+=("$1") && shift; done
((${#names[@]})) || names=(cache model npy quantize)

targets=()
for name in "${names[@]}"; do targets+=("rung_${name}_fuzzer"); done
cmake --preset sanitize >/dev/null
cmake --build --preset sanitize --parallel "$(nproc)" --target "${targets[@]}"

folder=build/sanitize/fuzz
mkdir -p $folder/{cache,model,npy,quantize}
python3 -c "import numpy; numpy.save('$folder/npy/seed', numpy.ones((2, 3), '>f4', order='F'))"
python3 -B tests/litert/model_files.py $folder/quantize
python3 -B tests/litert/model_files.py $folder/model
python3 -B tests/frontends/delegate/cases.py $folder/model
rm -f $folder/model/*.npy

for name in "${names[@]}"; do
  log=$folder/$name.log
  if ! "build/sanitize/rung_${name}_fuzzer" -timeout=60 -max_len=131072 "$@" \
    -artifact_prefix="$folder/$name-" "$folder/$name" 2>"$log"; then
    tail -n 60 "$log"
    exit 1
  fi
  echo "$name: $(tail -n 1 "$log")"
done
