#!/usr/bin/env bash
# Fills .cache/test-base with a stand-in for Debian's image, unless it is up to date. The tests' Docker Engine has no
# network, so this already has the packages that deploy/Dockerfile installs, and names no source of others.
source "$(dirname "$0")/lib.sh"

cache=$PWD/.cache/test-base
inputs=$(cat scripts/build-test-base.sh deploy/image/packages deploy/base/dpkg.cfg | sha256sum)
mkdir -p "$cache"
exec 9>"$cache.lock"
flock 9
if [[ -f $cache/inputs && $(<"$cache/inputs") == "$inputs" ]]; then exit; fi

say "Building a base for the image from Debian's packages (a minute or two)"
rm -f "$cache/inputs"
# shellcheck disable=SC2016 # mmdebstrap expands the hook's $1.
debian_tar --variant=apt --dpkgopt="$PWD/deploy/base/dpkg.cfg" \
  --include="$(grep -v '^#' deploy/image/packages | paste -sd,)" \
  --customize-hook='rm -f "$1"/etc/apt/sources.list "$1"/etc/apt/sources.list.d/*' >"$cache/rootfs.tar"
echo "$inputs" >"$cache/inputs"
