#!/usr/bin/env bash
# Appends npm's own release to the root filesystem in a tar. Debian's npm would bring 400 packages into every sandbox.
source "$(dirname "$0")/lib.sh"

version=10.9.11
checksum=3ffefbb855a4fe1789b2bb94b529a3e8cd2f16b2a8b87cdef4c0a3c2085983ff

command -v npm >/dev/null || scripts/install-packages.sh npm
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
umask 022
home=usr/local/lib/node_modules/npm
mkdir -p "$stage/$home" "$stage/usr/local/bin"
archive=$stage/$(cd "$stage" && npm pack --silent "npm@$version")
sha256sum --check --quiet <<<"$checksum  $archive"
tar --extract --file "$archive" --directory "$stage/$home" --strip-components 1
printf 'prefix=/usr/local\nupdate-notifier=false\n' >"$stage/$home/npmrc"
for program in npm npx; do
  ln -s "../lib/node_modules/npm/bin/$program-cli.js" "$stage/usr/local/bin/$program"
done
tar --append --file "$1" --owner=0 --group=0 --sort=name --directory "$stage" \
  ./usr/local/lib/node_modules ./usr/local/bin/npm ./usr/local/bin/npx
