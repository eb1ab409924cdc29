#!/usr/bin/env bash
# Builds the trainer if need be, trains the recommender and recommends ten movies. See --help.
here=$(dirname "$(readlink -f "$0")")
exec "$here/../common/launch.sh" "$here/recommend.py" "$@"
