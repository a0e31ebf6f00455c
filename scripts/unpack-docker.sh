#!/usr/bin/env bash
# Unpacks Debian's Docker Engine into .cache/docker, for the benchmarks and the tests of deployment. Installing it
# would start a service, which changes the host's firewall.
source "$(dirname "$0")/lib.sh"

if [[ -d .cache/docker ]] || command -v dockerd >/dev/null; then exit; fi
say "Unpacking Docker Engine"
mkdir -p .cache
work=$(mktemp -d .cache/.docker.XXXXXX)
trap 'rm -rf "$work"' EXIT
packages=(docker.io containerd runc tini)
# Debian 13 has the client in a package of its own.
if [[ -n $(apt-cache madison docker-cli 2>/dev/null) ]]; then packages+=(docker-cli); fi
if ! (cd "$work" && apt-get -q download "${packages[@]}"); then
  say "Docker Engine could not be had, so its benchmark will not run and its tests will fail"
  exit
fi
for package in "$work"/*.deb; do dpkg-deb --extract "$package" "$work/root"; done
mv "$work/root" .cache/docker
