#!/usr/bin/env bash
# Builds the trainer if need be, compares click models and predicts with the best. See --help.
here=$(dirname "$(readlink -f "$0")")
exec "$here/../common/launch.sh" "$here/compare.py" "$@"
