#!/usr/bin/env bash
# Usage: print-notices.sh [PROGRAM] Prints the licences of others' work in a Go program, or else in all that a host gets.
source "$(dirname "$0")/lib.sh"

heading() { printf '\n%s\n%s\n\n' "$1" "${1//?/=}"; }

# licences NAME FOLDER
licences() {
  local files
  mapfile -t files < <(find -H "$2" -maxdepth 1 -type f -regextype posix-extended \
    -iregex '.*/((un)?licen[cs]e|copying|notice|patents)[^/]*' ! -name '*.go' | sort)
  ((${#files[@]})) || die "$1 has no licence in $2"
  heading "$1"
  awk 1 "${files[@]}"
}

go_programs() {
  local cache module version
  cache=$(go env GOMODCACHE)
  # Debian keeps Go's licence elsewhere, and this module has the same.
  licences "Go's standard library" "$(go list -m -f '{{.Dir}}' golang.org/x/sys)"
  go version -m "$@" | awk '($1 == "mod" || $1 == "dep") && $2 !~ /^github.com\/glovebox\// { print $2, $3 }' | sort -u |
    while read -r module version; do
      # shellcheck disable=SC2001 # The cache writes a capital as ! and the small letter.
      licences "$module $version" "$cache/$(sed 's/[A-Z]/!\L&/g' <<<"$module@$version")"
    done
}

dashboard() {
  local folder
  # The Unlicense asks for no notice, and wouter has no file of it.
  node -e 'for (const [folder, { dev, license }] of Object.entries(require("./web/package-lock.json").packages))
    if (folder && !dev && license !== "Unlicense") console.log(folder)' |
    while read -r folder; do licences "${folder##*node_modules/}, in the dashboard" "web/$folder"; done
}

from_base() { tar --extract --to-stdout --file bin/base/rootfs.tar "$1"; }

templates() {
  heading "The templates in base/ and code/"
  echo "Each Debian package in them has its licence in /usr/share/doc/PACKAGE/copyright there. npm, amaro and the Python"
  echo "packages have theirs in their own folders below /usr/local/lib. Debian publishes these sources of its packages:"
  echo
  # shellcheck disable=SC2016 # dpkg-query expands these.
  (
    status=$(mktemp -d)
    trap 'rm -rf "$status"' EXIT
    from_base ./var/lib/dpkg/status >"$status/status"
    dpkg-query --admindir "$status" --show --showformat '${source:Package} ${source:Version}\n' | sort -u
  )
}

echo "Glovebox includes the following work of others."
if (($#)); then
  go_programs "$1"
  exit
fi
echo "Its gVisor is changed: deploy/gvisor/_fuse, in Glovebox's source, replaces three methods of the FUSE client."
go_programs bin/{gloveboxd,glovebox,glovebox-guest,runsc,gvisor-bin/gvisor_sentry}
dashboard
templates
heading "Linux, in vm/"
cat bin/vm/copyright
from_base ./usr/share/common-licenses/GPL-2
