#!/usr/bin/env bash
# Installs the named Go tools into .tools/, unless the pinned version is already there.
source "$(dirname "$0")/lib.sh"

declare -A pinned=(
  [golangci-lint]=github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
  [oapi-codegen]=github.com/oapi-codegen/oapi-codegen/v2/cmd/oapi-codegen@v2.9.0
  [oasdiff]=github.com/oasdiff/oasdiff@v1.46.0
  [protoc-gen-connect-go]=connectrpc.com/connect/cmd/protoc-gen-connect-go@v1.21.1
  [protoc-gen-go]=google.golang.org/protobuf/cmd/protoc-gen-go@v1.36.12
  [sqlc]=github.com/sqlc-dev/sqlc/cmd/sqlc@v1.31.1
)

for tool in "$@"; do
  version=${pinned[$tool]#*@}
  found=$(go version -m ".tools/$tool" 2>/dev/null | awk '$1 == "mod" { print $3 }' || true)
  if [[ $found != "$version" ]]; then
    say "Installing $tool $version into .tools/"
    GOBIN=$PWD/.tools CGO_ENABLED=0 go install "${pinned[$tool]}"
  fi
done
