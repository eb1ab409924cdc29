#!/usr/bin/env bash
# Builds the trainer if need be, trains the recommender and recommends ten movies. See --help.
set -euo pipefail
here=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")

if [[ -z ${PADDLE_TRAINER:-} ]]; then
  if [[ $here == */share/paddle/demo/recommendation && -x $here/../../../../bin/paddle_trainer ]]; then
    PADDLE_TRAINER=${here%/share/paddle/demo/recommendation}/bin/paddle_trainer
  else
    root=${here%/demo/recommendation}
    [[ ${1:-} == -h || ${1:-} == --help ]] || "$root/scripts/build.sh"
    PADDLE_TRAINER=$(cd "$root" && realpath -m "${PADDLE_BUILD_DIR:-build}")/paddle_trainer
  fi
fi
export PADDLE_TRAINER
exec python3 "$here/recommend.py" "$@"
