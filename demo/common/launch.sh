#!/usr/bin/env bash
# launch.sh SCRIPT [ARGUMENT...] builds the trainer if need be, and runs a demo's Python script.
set -euo pipefail
here=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")

if [[ -z ${PADDLE_TRAINER:-} ]]; then
  if [[ $here == */share/paddle/demo/common && -x $here/../../../../bin/paddle_trainer ]]; then
    PADDLE_TRAINER=${here%/share/paddle/demo/common}/bin/paddle_trainer
  else
    root=${here%/demo/common}
    [[ ${2:-} == -h || ${2:-} == --help ]] || "$root/scripts/build.sh"
    PADDLE_TRAINER=$(cd "$root" && realpath -m "${PADDLE_BUILD_DIR:-build}")/paddle_trainer
  fi
fi
export PADDLE_TRAINER PYTHONPATH=$here${PYTHONPATH:+:$PYTHONPATH}
exec python3 "$@"
