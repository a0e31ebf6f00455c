# shellcheck shell=bash
# Sourced by the other scripts, which then run from the repository's root.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
PATH="$PATH:/usr/sbin:/sbin"

say() { printf '==> %s\n' "$*" >&2; }

die() {
  printf 'error: %s\n' "$*" >&2
  exit 1
}

# as_root REASON COMMAND... runs a command as root, through sudo if need be.
as_root() {
  local reason=$1
  shift
  if ((EUID == 0)); then
    "$@"
    return
  fi
  command -v sudo >/dev/null || die "root is needed to $reason, and sudo is not installed: run this as root"
  say "Using sudo to $reason"
  # sudo drops the environment, but downloads need the proxy settings, and gloveboxd its own.
  local names
  names=$(compgen -e | grep -iE '^((https?|no)_proxy|GLOVEBOX_.*|OTEL_.*)$' | paste -sd, || true)
  sudo ${names:+"--preserve-env=$names"} -- "$@"
}

# debian_tar OPTION... writes a Debian 13 root filesystem to standard output.
debian_tar() {
  as_root "unpack Debian's packages" mmdebstrap --mode=root --format=tar --skip=output/dev \
    "$@" trixie - ${DEBIAN_MIRROR:+"$DEBIAN_MIRROR"} </dev/null
}
