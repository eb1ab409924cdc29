# Sourced by the set-up scripts, from the repository's root.

build_dir=$(realpath -m "${PADDLE_BUILD_DIR:-build}")

# Installs those of the given Debian or Ubuntu packages that are missing, and says which.
install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "This is not Debian or Ubuntu, so the equivalents of these must be installed: $*"
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    if [[ $(dpkg-query -W -f '${db:Status-Status} ' "$package" 2>/dev/null) != installed* ]]; then
      missing+=("$package")
    fi
  done
  ((${#missing[@]})) || return 0
  echo "Installing with apt-get: ${missing[*]}"
  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      echo "That needs root, and there is no sudo. Have them installed, then run this again." >&2
      return 1
    fi
    as_root=(sudo)
  fi
  # One unreachable repository need not stop us; the installation fails if it matters.
  "${as_root[@]}" apt-get update -qq || true
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# Installs Python packages into a virtual environment in the build folder, and puts it on PATH.
use_python_packages() {
  local venv=$build_dir/venv
  if [[ ! -x $venv/bin/pip ]]; then
    install_packages python3-venv
    python3 -m venv "$venv"
  fi
  echo "Using Python packages in $venv: $*"
  "$venv/bin/pip" install --quiet --disable-pip-version-check "$@"
  export PATH=$venv/bin:$PATH
}
