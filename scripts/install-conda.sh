#!/usr/bin/env bash
# Usage: install-conda.sh PACKAGE... Installs each package from conda-forge into .tools/conda/PACKAGE, unless the pinned
# version is already there. Its programs are then in that folder's bin/.
source "$(dirname "$0")/lib.sh"

declare -A pinned=(
  [docker-compose]=5.5.1
  [etcd]=3.4.16
  [kubernetes-client]=1.34.3
  [kubernetes-helm]=4.2.0
  [kubernetes-server]=1.34.3
  [nodejs]=22.22.3
  [seaweedfs]=4.18
)

mkdir -p .tools/conda
# An environment holds its own path, which must not lead through a link that may go.
home=$(realpath .tools/conda)
exec 9>"$home/.lock"
flock 9

for package in "$@"; do
  version=${pinned[$package]:-}
  prefix=$home/$package
  [[ -n $version ]] || die "no version of $package is pinned in $0"
  [[ $(cat "$prefix/installed" 2>/dev/null) == "$version" ]] && continue

  command -v micromamba >/dev/null || die "micromamba is needed to install $package from conda-forge: put it on the PATH"
  say "Installing $package $version into .tools/conda/$package"
  rm -rf "$prefix"
  micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "$package==$version" </dev/null
  echo "$version" >"$prefix/installed"
done
