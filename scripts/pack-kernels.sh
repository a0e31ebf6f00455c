#!/usr/bin/env bash
# Builds bin/code/kernels.tar, the top layer of the `code` template. The same files always give the same bytes.
source "$(dirname "$0")/lib.sh"

# The TypeScript compiler, in a release that runs on Debian's Node.
amaro_version=0.1.9
amaro_checksum=bc27c2ede31ff7d70790badeaf93627053d65ba48e0d5b45ff5b48feb543baa6

command -v npm >/dev/null || scripts/install-packages.sh npm
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
mkdir -p bin/code "$stage/usr/local/lib/glovebox"
cp -r deploy/code/kernels "$stage/usr/local/lib/glovebox"
archive=$stage/$(cd "$stage" && npm pack --silent "amaro@$amaro_version")
sha256sum --check --quiet <<<"$amaro_checksum  $archive"
amaro=$stage/usr/local/lib/glovebox/kernels/amaro
mkdir "$amaro"
tar --extract --file "$archive" --directory "$amaro" --strip-components 1
tar --create --file bin/code/kernels.tar.partial --directory "$stage" --sort=name --exclude=__pycache__ \
  --owner=0 --group=0 --numeric-owner --mode=u=rwX,go=rX --mtime=2000-01-01Z ./usr/local/lib/glovebox
mv bin/code/kernels.tar.partial bin/code/kernels.tar
