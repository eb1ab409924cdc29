#!/usr/bin/env bash
# Installs what is missing, builds, and runs every C++ and Python test.
# Tests that need a device which this machine lacks are reported as skipped.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/install.sh

scripts/build.sh --tests
use_python_packages pytest pytest-xdist numpy pillow pyarrow tensorboard fissix matplotlib \
  scipy pandas onnx onnxruntime

status=0
ctest --test-dir "$build_dir" --parallel "$(nproc)" --output-on-failure --no-tests=error || status=1
PADDLE_BUILD_DIR=$build_dir python3 -m pytest --numprocesses "$(nproc)" tests || status=1
exit $status
