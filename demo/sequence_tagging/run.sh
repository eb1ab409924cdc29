#!/usr/bin/env bash
# Builds the trainer if need be, and trains a chunker. See --help.
here=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
exec "$here/../common/launch.sh" "$here/chunking.py" "$@"
