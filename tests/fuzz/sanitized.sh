#!/usr/bin/env bash
# usage: tests/fuzz/sanitized.sh fuzz [SECONDS [READER...]]
#        tests/fuzz/sanitized.sh threads
# `fuzz` runs libFuzzer under AddressSanitizer and UBSan on the readers config, data, checkpoint
# and merged, for SECONDS each (60). It keeps its corpus and findings in build/fuzz/work.
# `threads` runs the tests of threaded code under ThreadSanitizer, in build/threads.
set -euo pipefail
cd "$(dirname "$0")/../.."
source scripts/install.sh
here=$PWD/tests/fuzz

# build FOLDER FLAGS TARGET...: with one set of vector instructions, since each takes minutes.
build() {
  install_packages clang-22 libclang-rt-22-dev llvm-22
  cmake -S . -B "$1" -G Ninja -DPADDLE_CUDA_DIR=none -DCMAKE_BUILD_TYPE=Sanitized \
    -DCMAKE_C_COMPILER=clang-22 -DCMAKE_CXX_COMPILER=clang++-22 \
    -DCMAKE_CXX_FLAGS="-O1 -DNDEBUG -gline-tables-only -march=native -DHWY_COMPILE_ONLY_STATIC $2" >/dev/null
  cmake --build "$1" --parallel "$(nproc)" --target "${@:3}"
}

fuzz() {
  local seconds=${1:-60} readers=("${@:2}") folder=$build_dir/fuzz reader program
  ((${#readers[@]})) || readers=(config data checkpoint merged)
  scripts/build.sh --tests
  build "$folder" "-fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=undefined \
-fno-sanitize-address-use-after-scope -fsanitize-ignorelist=$here/vector_code.txt \
-fsanitize-coverage-ignorelist=$here/vector_code.txt" {config,data,model}_fuzzer
  mkdir -p "$folder/work"
  cd "$folder/work"
  python3 "$here/seeds.py" "$build_dir/paddle_trainer"
  for reader in "${readers[@]}"; do
    [[ $reader == @(config|data) ]] && program=$reader || program=model
    "../${program}_fuzzer" "corpus/$reader" -max_total_time="$seconds" -timeout=20 \
      -artifact_prefix="$reader-" -close_fd_mask=1 -print_final_stats=1
  done
}

threads() {
  local folder=$build_dir/threads
  build "$folder" -fsanitize=thread paddle paddle_trainer cluster_test shared_batches_test
  use_python_packages pytest numpy
  export TSAN_OPTIONS="halt_on_error=1 suppressions=$here/thread_suppressions.txt"
  "$folder/cluster_test"
  "$folder/shared_batches_test" --gtest_filter='-*opencl*'
  PADDLE_BUILD_DIR=$folder python3 -m pytest -k 'not opencl' \
    tests/cli/test_{resume,serving,tables,training_runs}.py
}

case ${1:-} in
fuzz | threads) "$@" ;;
*) sed -n '2,6s/^# //p' "$0" >&2 && exit 1 ;;
esac
