#!/usr/bin/env bash
# Usage: docker-host.sh COMMAND...
# Runs a command beside a Docker Engine, in network, mount and PID namespaces that lead nowhere and end with it.
# $GLOVEBOX_TEST_ENGINE_DIR is a folder for the command. Cgroups that are named after it are removed afterwards.
set -euo pipefail
repository=$(realpath "$(dirname "$0")/../../..")

if (($$ != 1)); then
  GLOVEBOX_TEST_ENGINE_DIR=$(mktemp -d "${TMPDIR:-/var/tmp}/glovebox-docker-$$-XXX")
  export GLOVEBOX_TEST_ENGINE_DIR
  clean_up() {
    local cgroup
    for cgroup in /sys/fs/cgroup{,/*}/glovebox-docker-$$-*; do
      if [[ -d $cgroup ]]; then find "$cgroup" -depth -type d -delete; fi
    done
    rm -rf --one-file-system "$GLOVEBOX_TEST_ENGINE_DIR"
  }
  trap clean_up EXIT
  unshare --net --mount --pid --mount-proc --kill-child "$0" "$@"
  exit
fi

dir=$GLOVEBOX_TEST_ENGINE_DIR
unpacked=$repository/.cache/docker/usr
export PATH=$unpacked/bin:$unpacked/sbin:$PATH:/usr/sbin:/sbin DOCKER_CONFIG=$dir/client DOCKER_HOST=unix://$dir/socket
unset DOCKER_CONTEXT DOCKER_TLS_VERIFY
mkdir -p "$dir"/{etc,work,client/cli-plugins}
ln -s "$repository/.tools/conda/docker-compose/bin/docker-compose" "$dir/client/cli-plugins/"
ip link set lo up

# The engine gets empty folders in place of those that it writes on the host.
mount -t tmpfs tmpfs /run
mount -t overlay overlay -o "lowerdir=/etc,upperdir=$dir/etc,workdir=$dir/work" /etc
mount -t tmpfs tmpfs /opt
echo {} >"$dir/daemon.json"
dockerd --config-file "$dir/daemon.json" --host "$DOCKER_HOST" --data-root "$dir/data" --dns 127.0.0.1 \
  --cgroup-parent "/${dir##*/}" --exec-opt native.cgroupdriver=cgroupfs >"$dir/log" 2>&1 &
until docker version >/dev/null 2>&1; do
  kill -0 $! 2>/dev/null || { tail "$dir/log" >&2 && exit 1; }
  sleep 0.2
done

# This shell stays, to reap the sandboxes' processes.
"$@"
exit
