#!/usr/bin/env bash
# Usage: fuzz.sh LENGTH PATTERN PACKAGE... Runs each fuzz target whose name matches the pattern for so long.
source "$(dirname "$0")/lib.sh"

length=$1 pattern=$2
shift 2
scratch=$(mktemp -d)
trap 'as_root "remove the corpus" rm -rf "$scratch"' EXIT

ran=0 failed=()
folders=$(go list -f '{{.Dir}}' "$@" | sort -u)
while read -r folder; do
  targets=$(grep -ohsP '^func \KFuzz\w*(?=\()' "$folder"/*_test.go | grep -E -- "$pattern") || continue
  go test -c -fuzz . -o "$scratch/test" "$folder"
  for target in $targets; do
    name="${folder#"$PWD"/} $target" ran=$((ran + 1))
    say "Fuzzing $name for $length"
    # Root is for the targets that unpack in a root of their own.
    as_root "run tests" env -C "$folder" "$scratch/test" -test.run '^$' -test.fuzz "^$target\$" -test.fuzztime "$length" \
      -test.fuzzminimizetime 100x -test.fuzzcachedir "$scratch/corpus/$ran" </dev/null || failed+=("$name")
  done
done <<<"$folders"

((ran > 0)) || die "no fuzz target matches $pattern"
((${#failed[@]} == 0)) || die "these failed, and have their input in testdata/fuzz: $(printf '\n  %s' "${failed[@]}")"
say "All $ran targets passed"
