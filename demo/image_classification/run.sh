#!/usr/bin/env bash
# Trains a convolutional network on Fashion-MNIST. See README.md, or run with --help.
here=$(dirname "$(readlink -f "$0")")
exec "$here/../common/launch.sh" "$here/classify.py" "$@"
