#!/usr/bin/env bash
# Usage: as-root.sh REASON COMMAND... Runs a command as root, with the caller's folder and PATH.
caller=$PWD
source "$(dirname "$0")/lib.sh"
cd "$caller"

reason=$1
shift
((EUID != 0)) || exec "$@"
as_root "$reason" env "PATH=$PATH" "$@"
