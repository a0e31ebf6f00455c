#!/usr/bin/env bash
# Fails if `make generate` changes any file.
source "$(dirname "$0")/lib.sh"

checksums() { git ls-files -z --cached --others --exclude-standard | sort -zu | xargs -0 sha256sum 2>/dev/null || true; }

before=$(checksums)
[[ -n $before ]] || die "this check needs a git checkout"
make --no-print-directory generate
diff <(echo "$before") <(checksums) || die "the generated code above was out of date: run \`make generate\` and commit the result"
