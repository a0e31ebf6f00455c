#!/usr/bin/env bash
# Builds web/ into the folder that the gateway embeds, unless its sources are as they were.
source "$(dirname "$0")/lib.sh"

target=services/gateway/dashboard/built/app
sources=$(find web/{src,public,index.html,package-lock.json,tsconfig.json,vite.config.ts} -type f -print0 | sort -z | xargs -0 sha256sum | sha256sum)
# Go embeds no file whose name begins with a dot.
[[ $(cat "$target/.sources" 2>/dev/null) == "$sources" ]] && exit

scripts/install-node.sh
say "Building the dashboard"
(PATH=$PWD/.tools:$PATH && cd web && npm run --silent build -- --logLevel warn --emptyOutDir --outDir "../$target")
echo "$sources" >"$target/.sources"
