#!/usr/bin/env bash
# Builds bin/code/kernels.tar, the top layer of the `code` template. The same files always give the same bytes.
source "$(dirname "$0")/lib.sh"

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
mkdir -p bin/code "$stage/usr/local/lib/glovebox"
cp -r deploy/code/kernels "$stage/usr/local/lib/glovebox"
tar --create --file bin/code/kernels.tar.partial --directory "$stage" --sort=name --exclude=__pycache__ \
  --owner=0 --group=0 --numeric-owner --mode=u=rwX,go=rX --mtime=2000-01-01Z ./usr/local/lib/glovebox
mv bin/code/kernels.tar.partial bin/code/kernels.tar
