#!/usr/bin/env bash
# Trains a small translator of dates, and translates with it. See README.md.
here=$(dirname "$(readlink -f "$0")")
exec "$here/../common/launch.sh" "$here/translate.py" "$@"
