#!/usr/bin/env bash
# Writes bin/test-dist/debian.tar, a Debian 13 with only systemd, and zstd for the archive. It has no network, so what the
# package beside it depends on is fetched now, and left for them to install.
source "$(dirname "$0")/lib.sh"

say "Building a clean Debian for the package (a few minutes)"
depends=$(dpkg-deb --field bin/test-dist/*.deb Depends)
debian_tar --variant=apt --include=systemd-sysv,zstd --skip=cleanup/apt \
  --customize-hook="chroot \"\$1\" sh -c 'apt-get clean && apt-get satisfy -y --download-only --no-install-recommends \"$depends\"'" \
  >bin/test-dist/debian.tar
