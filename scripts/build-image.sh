#!/usr/bin/env bash
# Usage: build-image.sh NAME [OPTION...] Builds deploy/Dockerfile, with further options for `docker build`.
source "$(dirname "$0")/lib.sh"

name=${1:?name the image}
shift
# Docker is sent these files alone, readable to the image's user whatever the umask was.
tar --create --dereference --owner=0 --group=0 --mode=go=u,go-w deploy/Dockerfile deploy/image LICENSE \
  bin/{base,code,vm,gvisor-bin,runsc,glovebox-guest,gloveboxd,THIRD-PARTY-NOTICES} |
  docker build --file deploy/Dockerfile --tag "$name" "$@" -
