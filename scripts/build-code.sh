#!/usr/bin/env bash
# Builds bin/code/packages.tar, the layer of Python packages that the `code` template has on top of `base`.
source "$(dirname "$0")/lib.sh"

# pack WHEELS installs them in a copy of base, and writes what that added to standard output.
pack() {
  root=$(mktemp -d -p "${TMPDIR:-/var/tmp}")
  trap 'rm -rf "$root"' EXIT
  tar --extract --file bin/base/rootfs.tar --directory "$root" --numeric-owner
  cp -r "$1" "$root/wheels"
  # A plain file will do for the little that is thrown away.
  install -m 0666 /dev/null "$root/dev/null"
  env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin LANG=C.UTF-8 chroot "$root" sh -eu <deploy/code/customize.sh >&2
  tar --create --directory "$root" --numeric-owner --sort=name --exclude=./usr/local/lib/node_modules ./usr/local ./home/user
}

if [[ ${1:-} == --pack ]]; then
  pack "$2"
  exit
fi

say "Building the code template from the wheels in deploy/code/requirements.txt (a minute or two)"
python3 -m pip --version >/dev/null 2>&1 || scripts/install-packages.sh python3-pip
mkdir -p bin/code
wheels=$(mktemp -d)
trap 'rm -rf "$wheels" bin/code/packages.tar.partial' EXIT
# The version of Python is Debian 13's.
python3 -m pip --disable-pip-version-check download --quiet --no-deps --only-binary :all: --python-version 3.13 \
  --platform manylinux_2_28_x86_64 --platform manylinux2014_x86_64 --dest "$wheels" --requirement deploy/code/requirements.txt
as_root "install packages in the base template" scripts/build-code.sh --pack "$wheels" >bin/code/packages.tar.partial
mv bin/code/packages.tar.partial bin/code/packages.tar
