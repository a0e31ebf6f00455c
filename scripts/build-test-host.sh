#!/usr/bin/env bash
# Fills a folder in .cache with the test host's kernel and root disk, unless they are up to date, and prints its path.
source "$(dirname "$0")/lib.sh"

cache=$PWD/.cache/test-host
lists=(deploy/test-host/packages)
if [[ -n ${TEST_HOST_STACK-} ]]; then
  cache+=-stack
  lists+=(deploy/test-host/stack-packages)
fi
echo "$cache"
exec >&2
inputs=$(cat scripts/build-test-host.sh "${lists[@]}" deploy/base/dpkg.cfg | sha256sum)
mkdir -p .cache
exec 9>"$cache.lock"
flock 9
if [[ -f $cache/inputs && $(<"$cache/inputs") == "$inputs" ]]; then exit; fi

say "Building the test host from Debian's packages (a few minutes)"
work=$(mktemp -d "$cache.XXXXXX")
trap 'as_root "remove the unpacked packages" rm -rf "$work"' EXIT
mkdir "$work/root" "$work/host"
unpack() { as_root "unpack Debian's packages" tar -x -C "$work/root" --numeric-owner "$@"; }

debian_tar --variant=essential --dpkgopt="$PWD/deploy/base/dpkg.cfg" \
  --include="$(grep -hv '^#' "${lists[@]}" | paste -sd,)" | unpack
# The kernel is unpacked and not installed, since it needs no initramfs to start from an NVMe disk.
debian_tar --variant=extract --include=linux-image-cloud-amd64 | unpack --wildcards './boot/*' './usr/lib/modules/*'
release=$(basename "$work"/root/usr/lib/modules/*)

cp "$work/root/boot/vmlinuz-$release" "$work/host/vmlinuz"
truncate -s 64G "$work/host/root.ext4"
# shellcheck disable=SC2016 # The inner shell expands these.
as_root "make the test host's disk" env "PATH=$PATH" bash -euc '
  mkdir -p "$1/root/dev"
  depmod --basedir "$1/root" "$2"
  mkfs.ext4 -q -O ^has_journal -N 500000 -d "$1/root" "$1/host/root.ext4"' bash "$work" "$release"

echo "$inputs" >"$work/host/inputs"
rm -rf "$cache"
mv "$work/host" "$cache"
