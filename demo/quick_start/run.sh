#!/usr/bin/env bash
# Builds the trainer if need be, and trains three sentiment classifiers. See --help.
here=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
exec "$here/../common/launch.sh" "$here/sentiment.py" "$@"
