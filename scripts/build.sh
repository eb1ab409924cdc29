#!/usr/bin/env bash
# usage: scripts/build.sh [--tests] [CMAKE_OPTION...]
# Installs any missing packages, then builds into build/ (or $PADDLE_BUILD_DIR).
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/install.sh

packages=(
  build-essential cmake ninja-build pkg-config ccache python3
  libopenblas-dev libhwy-dev libprotobuf-dev protobuf-compiler libgoogle-glog-dev libgflags-dev
  libxxhash-dev nlohmann-json3-dev libfmt-dev zlib1g-dev libclblast-dev ocl-icd-opencl-dev opencl-headers
  python3-dev pybind11-dev libopenmpi-dev
)
options=(-DPADDLE_BUILD_TESTS=OFF)
if [[ ${1:-} == --tests ]]; then
  shift
  packages+=(libgtest-dev libgmock-dev pocl-opencl-icd openmpi-bin iproute2)
  options=(-DPADDLE_BUILD_TESTS=ON)
fi
install_packages "${packages[@]}"

# A folder that is already configured keeps its generator.
[[ -f $build_dir/CMakeCache.txt ]] || options+=(-G Ninja)
cmake -S . -B "$build_dir" "${options[@]}" "$@"
cmake --build "$build_dir" --parallel "$(nproc)"
