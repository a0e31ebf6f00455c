#!/usr/bin/env bash
# Generates the Go code for proto/.
set -euo pipefail
cd "$(dirname "$0")/.."
module=github.com/glovebox/glovebox
PATH="$PWD/.tools:$PATH" protoc -I proto \
  --go_out=. --go_opt=module=$module \
  --connect-go_out=. --connect-go_opt=module=$module,simple,package_suffix= \
  proto/glovebox/*/v1/*.proto
# The header names protoc's version, which differs between distributions.
sed -i '/^\/\/ \tprotoc  *v/d' services/internal/rpc/*v1/*.pb.go
