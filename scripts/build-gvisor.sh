#!/usr/bin/env bash
# Builds bin/runsc and bin/gvisor-bin/ from the version that deploy/gvisor pins.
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

helper() {
  gcc -O2 -static -nostdlib -ffreestanding -fno-stack-protector -fno-builtin -o "$bin/gvisor-bin/$2" "$source/runsc/$1/$1.c"
}
helper prewarmer gvisor-sentry-prewarmer
helper procumounter gvisor-proc-umounter
helper fdparking runsc-fd-parking

# A restore compares versions, which a plain build leaves unset.
program() {
  go build -trimpath -buildvcs=false -ldflags "-s -w -X gvisor.dev/gvisor/runsc/version.version=$version" -o "$bin/$2" "gvisor.dev/gvisor/$1"
}
program runsc/cmd/sentry gvisor-bin/gvisor_sentry
program runsc runsc
touch "$bin/runsc"
