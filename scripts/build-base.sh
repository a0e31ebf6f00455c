#!/usr/bin/env bash
# Builds bin/base/rootfs.tar, the root filesystem of the `base` template.
source "$(dirname "$0")/lib.sh"

say "Building the base template from Debian's packages (a few minutes)"
mkdir -p bin/base
trap 'rm -f bin/base/rootfs.tar.partial' EXIT
# shellcheck disable=SC2016 # mmdebstrap expands the hook's $1.
debian_tar --variant=apt \
  --include="$(grep -v '^#' deploy/base/packages | paste -sd,)" \
  --dpkgopt="$PWD/deploy/base/dpkg.cfg" \
  --customize-hook='env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin chroot "$1" sh -eu <deploy/base/customize.sh' \
  >bin/base/rootfs.tar.partial
# The device nodes are left out, and their folder with them, but a sandbox needs it as a mount point.
tar --append --file bin/base/rootfs.tar.partial --no-recursion --owner=0 --group=0 --mode=0755 --directory / ./dev
scripts/add-npm.sh bin/base/rootfs.tar.partial
mv bin/base/rootfs.tar.partial bin/base/rootfs.tar
