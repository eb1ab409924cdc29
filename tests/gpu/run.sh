#!/usr/bin/env bash
# Tests and times a GPU, from a checkout with its build or from the two unpacked archives.
#
# usage: tests/gpu/run.sh [OPTION...] [STAGE...] [-- BENCHMARK_OPTION...]
#   stages          check unit cli conformance sanitizer benchmark (default: all)
#   --backend NAME  cuda (default) or opencl
#   --logs FOLDER   where the logs and benchmark.json go (default: gpu-logs)
#   --limit N       seconds for each test job (default: 240); the benchmark has 330
#
# The tests run in two rounds, and the benchmark then has the machine to itself. It needs python3,
# with pytest for cli and with numpy and torch for benchmark. PADDLE_BUILD_DIR names the build.
set -uo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
PADDLE_BUILD_DIR=$(realpath -m "${PADDLE_BUILD_DIR:-$root/build}")
export PADDLE_BUILD_DIR PYTHONUNBUFFERED=1
build=$PADDLE_BUILD_DIR

usage() {
  sed -n '2,/^set /s/^# \?//p' "$0"
  exit "$1"
}

backend=cuda logs=gpu-logs limit=240 stages=()
while (($#)); do
  case $1 in
    --backend) backend=${2:?needs a name} && shift ;;
    --logs) logs=${2:?needs a folder} && shift ;;
    --limit) limit=${2:?needs a number} && shift ;;
    check | unit | cli | conformance | sanitizer | benchmark) stages+=("$1") ;;
    --) shift && break ;;
    -h | --help) usage 0 ;;
    *) usage 2 >&2 ;;
  esac
  shift
done
[[ $backend =~ ^(cuda|opencl)$ && $limit =~ ^[1-9][0-9]*$ ]] || usage 2 >&2
((${#stages[@]})) || stages=(check unit cli conformance sanitizer benchmark)

mkdir -p "$logs" || exit 2
logs=$(realpath "$logs")
scratch=$(mktemp -d) || exit 2
trap 'rm -rf "$scratch"' EXIT
trap 'kill $(jobs -p) 2>/dev/null; exit 130' INT TERM
cd "$root" || exit 2

share=$((($(nproc) + 2) / 3))
gpu_flags=(--use_gpu=true "--gpu_backend=$backend" --trainer_count=1)
conformance=(python3 tests/conformance/check.py "${gpu_flags[@]/#/--flag=}")
if [[ $backend == cuda ]]; then
  # The tests would otherwise spend the time compiling OpenCL kernels as well.
  mkdir "$scratch/no-drivers"
  export OCL_ICD_VENDORS=$scratch/no-drivers OCL_ICD_FILENAMES=
  export NCCL_SOCKET_IFNAME=lo
fi

names=()
record() { printf '%-26s %-10s %4s s  %s\n' "$@" >"$scratch/$1.row"; }

skip() {
  names+=("$1")
  record "$1" skipped 0 "$2"
}

# start NAME SUMMARY_PATTERN COMMAND... runs it in the background, and records its row.
start() {
  local name=$1 pattern=$2 log=$logs/$1.log
  names+=("$name")
  (
    SECONDS=0
    timeout --kill-after=5 "$limit" "${@:3}" >"$log" 2>&1 </dev/null &
    trap 'kill $!' TERM
    wait $!
    case $? in
      0) outcome=passed ;;
      124 | 137) outcome=TIMED-OUT ;;
      *) outcome=FAILED ;;
    esac
    summary=$(grep -aoE "$pattern" "$log" | tail -n 3 | tr -s ' \n' ' ')
    record "$name" "$outcome" "$SECONDS" "${summary:0:110}"
    cat "$scratch/$name.row" >&2
  ) &
}

stage_check() {
  start check 'Verdict: .*' "$build/paddle" check "${gpu_flags[@]}"
}

stage_unit() {
  local program
  # Without a match the pattern itself is run, and fails.
  for program in "$build"/*_test; do
    start "${program##*/}" '\[ +(PASSED|FAILED|SKIPPED) +\] [0-9]+' "$program"
  done
}

stage_cli() {
  python3 -c 'import pytest' 2>/dev/null || { skip cli "pytest is not installed" && return; }
  local chosen="($backend or discovery or test_devices) and not test_recorded_cases"
  local options=(-q -p no:cacheprovider --tb=short -k "$chosen")
  python3 -c 'import xdist' 2>/dev/null && options+=(-n "$share")
  start cli '^[0-9]+ (passed|failed|skipped|error).*' \
    python3 -m pytest "${options[@]}" tests/cli tests/discovery tests/python/v2
}

stage_conformance() {
  local cases=("${conformance[@]}" --trainer="$build/paddle_trainer" --jobs="$share")
  start conformance-py '^[0-9]+ passed.*' "${cases[@]}" --form=py
  # The cases are too small for merging to be chosen.
  start conformance-pbtxt '^[0-9]+ passed.*' "${cases[@]}" --form=pbtxt --flag=--merge_rows=always
}

stage_sanitizer() {
  local tool program
  program=$(PATH=$PATH:${CUDA_HOME:-/usr/local/cuda}/bin command -v compute-sanitizer)
  if [[ $backend != cuda || -z $program ]]; then
    skip sanitizer "needs CUDA and compute-sanitizer"
    return
  fi
  local sanitize=("$program" --error-exitcode 9 --target-processes application-only --print-limit 10
    --launch-timeout 0)
  for tool in memcheck racecheck synccheck; do
    start "$tool-primitives" '(ERROR|RACECHECK) SUMMARY.*' \
      "${sanitize[@]}" --tool $tool "$build/paddle_trainer" --job=check "${gpu_flags[@]}"
  done
  # The conformance runner shows only standard error, and the sanitizer writes to standard output.
  printf '#!/usr/bin/env bash\nexec %s"$@" >&2\n' \
    "$(printf '%q ' "${sanitize[@]}" "$build/paddle_trainer")" >"$scratch/sanitized_trainer"
  chmod +x "$scratch/sanitized_trainer"
  start memcheck-conformance '^[0-9]+ passed.*' \
    "${conformance[@]}" --trainer="$scratch/sanitized_trainer" --form=pbtxt --jobs=4 \
    recommender/{two_tower_movielens,wide_and_deep,repeated_ids,sparse_input_fc} \
    sequence/{crf,ctc,lstmemory_reverse} groups/{encoder_decoder_attention,generate_beam} \
    image/{conv_pool_helpers,img_cmrnorm,spatial_pyramid}
}

is_chosen() { [[ " ${stages[*]} " == *" $1 "* ]]; }

# All at once, the first round would slow the second's many short runs towards their limit.
for round in "check unit sanitizer" "cli conformance"; do
  for stage in $round; do
    is_chosen "$stage" && "stage_$stage"
  done
  wait
done
if is_chosen benchmark; then
  limit=330
  start benchmark '^The large sparse.*' python3 benchmarks/run.py --trainer="$build/paddle_trainer" \
    --device="$backend" --json="$logs/benchmark.json" --logs="$logs/benchmark" "$@"
  wait
fi

status=0
for name in "${names[@]}"; do
  if ! grep -qE "^\S+ +(passed|skipped) " "$scratch/$name.row"; then
    status=1
    printf '\n== The end of %s\n' "$logs/$name.log"
    sed '/^Microseconds a step/,$d' "$logs/$name.log" | tail -n 10 | cut -c 1-200
  fi
done
{
  is_chosen benchmark && echo && sed -n '/^Microseconds a step/,$p' "$logs/benchmark.log"
  echo
  for name in "${names[@]}"; do cat "$scratch/$name.row"; done
} | tee "$logs/summary.txt"
exit $status
