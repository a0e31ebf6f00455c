#!/usr/bin/env bash
# Builds bin/runsc and bin/gvisor-bin/ from the version that deploy/gvisor pins, with our additions to its FUSE client.
source "$(dirname "$0")/lib.sh"

say "Building gVisor (a few minutes the first time)"
bin=$PWD/bin
mkdir -p "$bin/gvisor-bin"
cd deploy/gvisor
GOTOOLCHAIN=go$(sed -n 's/^go //p' go.mod)
export GOTOOLCHAIN GOWORK=off CGO_ENABLED=0
go mod download gvisor.dev/gvisor
version=$(go list -m -f '{{.Version}}' gvisor.dev/gvisor)
source=$(go list -m -f '{{.Dir}}' gvisor.dev/gvisor)

# Go's copy of a module cannot be changed. Since paths are trimmed, only what depends on the change is compiled anew.
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -r --no-preserve=mode "$source" "$work/gvisor"
cp go.mod go.sum "$work"
fuse=$work/gvisor/pkg/sentry/fsimpl/fuse
cp _fuse/*.go "$fuse"
set_aside() {
  [[ $(grep -c "^func (.*) $2(" "$fuse/$1") == 1 ]] || die "gVisor's $1 has changed: see whether deploy/gvisor/_fuse still needs to replace $2"
  sed -i "s/^\(func (.*) \)$2(/\1replaced$2(/" "$fuse/$1"
}
set_aside regular_file.go ConfigureMMap
set_aside file.go Sync
set_aside inode.go CheckPermissions
go mod edit -replace "gvisor.dev/gvisor=$work/gvisor" "$work/go.mod"

helper() {
  gcc -O2 -static -nostdlib -ffreestanding -fno-stack-protector -fno-builtin -o "$bin/gvisor-bin/$2" "$source/runsc/$1/$1.c"
}
helper prewarmer gvisor-sentry-prewarmer
helper procumounter gvisor-proc-umounter
helper fdparking runsc-fd-parking

# A restore compares versions, which a plain build leaves unset.
program() {
  go build -modfile "$work/go.mod" -trimpath -buildvcs=false -ldflags "-s -w -X gvisor.dev/gvisor/runsc/version.version=$version" -o "$bin/$2" "gvisor.dev/gvisor/$1"
}
program runsc/cmd/sentry gvisor-bin/gvisor_sentry
program runsc runsc
touch "$bin/runsc"
