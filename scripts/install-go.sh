#!/usr/bin/env bash
# Sees to it that `go`, with .tools first on PATH, is as new as go.mod asks. Any older Go can fetch a newer one.
source "$(dirname "$0")/lib.sh"

pinned=1.26.8
needed=$(sed -n 's/^go //p' go.mod)
PATH=$PWD/.tools:$PATH

command -v go >/dev/null || scripts/install-packages.sh golang-go
command -v go >/dev/null || die "Go is not installed: install Go $needed or later"

found=$(cd / && GOTOOLCHAIN=local go env GOVERSION)
found=${found#go}
if printf '%s\n' "$needed" "$found" | sort --version-sort --check=quiet; then exit; fi

say "Go $found is older than $needed, so fetching Go $pinned into .tools/"
toolchain=golang.org/toolchain@v0.0.1-go$pinned.linux-amd64
(cd / && GOTOOLCHAIN=local go mod download "$toolchain") || die "could not fetch Go: install Go $needed or later"
cache=$(cd / && go env GOMODCACHE)
mkdir -p .tools
rm -rf .tools/go .tools/goroot
# A module holds no file modes, and no go.mod below its root.
cp -r --no-preserve=mode "$cache/$toolchain" .tools/goroot
chmod -R +x .tools/goroot/bin .tools/goroot/pkg/tool
find .tools/goroot -name _go.mod -execdir cp _go.mod go.mod ';'
ln -s goroot/bin/go .tools/go
