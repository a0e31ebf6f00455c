#!/usr/bin/env bash
# Usage: unshare --mount systemd-host.sh REPOSITORY DIR
# Installs Glovebox as docs/systemd.md says, in overlays below DIR, and runs it under a systemd manager of its own. That
# manager is not pid 1 and sees no unit of this machine's. Each line of input boots it once, until it is told to exit.
set -euo pipefail
repository=$1 dir=$2
PATH=$PATH:/usr/sbin:/sbin

for path in etc usr var/lib; do
  mkdir -p "$dir/upper/$path" "$dir/work/$path"
  mount -t overlay overlay -o "lowerdir=/$path,upperdir=$dir/upper/$path,workdir=$dir/work/$path" "/$path"
done
mount -t tmpfs tmpfs /run
mkdir -p /run/systemd/system /etc/glovebox /usr/lib/glovebox /var/lib/glovebox /var/lib/glovebox-host "$dir/units" "$dir/state"
mount --bind "$dir/state" /var/lib/glovebox
truncate -s 16G "$dir/host.xfs"
mkfs.xfs -q "$dir/host.xfs"
mount -o loop "$dir/host.xfs" /var/lib/glovebox-host

cp -rL "$repository"/bin/{gloveboxd,glovebox-guest,runsc,gvisor-bin,base} /usr/lib/glovebox/
cp "$repository"/deploy/systemd/*.service "$dir/units"
systemd-sysusers "$repository/deploy/systemd/sysusers.conf"
for file in "$repository"/deploy/systemd/*.env; do
  cat "$file" "$dir/${file##*/}" >"/etc/glovebox/${file##*/}"
done

# The machine's other units.
source /etc/glovebox/installation.env
postgres=$(dirname "$(find /usr/lib/postgresql -name initdb | sort -V | tail -n 1)")
install -d -o postgres /var/lib/glovebox-postgres
runuser -u postgres -- "$postgres/initdb" --no-sync --auth trust --username glovebox /var/lib/glovebox-postgres >/dev/null
unit() { printf '%s\n' "${@:2}" >"$dir/units/$1"; }
unit postgresql.service '[Service]' User=postgres KillSignal=SIGINT \
  "ExecStart=$postgres/postgres -D /var/lib/glovebox-postgres -k /var/lib/glovebox-postgres -h 127.0.0.1 -p $POSTGRES_PORT" \
  "ExecStartPost=sh -c 'until $postgres/pg_isready -q -U glovebox -d postgres -h 127.0.0.1 -p $POSTGRES_PORT; do sleep 0.1; done'"
unit redis-server.service '[Service]' "ExecStart=redis-server --bind 127.0.0.1 --port $REDIS_PORT --save ''"
unit default.target '[Unit]' 'Wants=postgresql.service redis-server.service glovebox-gateway.service glovebox-scheduler.service glovebox-agent.service'
cp /lib/systemd/user/{basic,shutdown,exit}.target /lib/systemd/user/systemd-exit.service "$dir/units"
mkdir "$dir/units/service.d"
unit service.d/log.conf '[Service]' "StandardOutput=append:$dir/log"

# The manager takes over the cgroup that it starts in.
cgroups=()
for hierarchy in /sys/fs/cgroup{,/unified,/systemd}; do
  if [[ -f $hierarchy/cgroup.procs ]]; then cgroups+=("$hierarchy/${dir##*/}"); fi
done
manager=
clean_up() {
  if [[ -n $manager ]] && systemctl --user exit; then wait "$manager"; fi
  local cgroup
  for cgroup in "${cgroups[@]}" /sys/fs/cgroup{,/*}/"${dir##*/}-sandboxes"; do
    [[ -d $cgroup ]] || continue
    find "$cgroup" -name cgroup.procs -exec cat {} + | xargs -r kill -KILL
    until find "$cgroup" -depth -type d -delete 2>/dev/null; do sleep 0.1; done
  done
}
trap clean_up EXIT
mkdir "${cgroups[@]}"

# With these a user's manager has the system's folders, and answers a plain systemctl.
export XDG_RUNTIME_DIR=/run XDG_CONFIG_HOME=/var/lib XDG_STATE_HOME=/var/lib SYSTEMD_UNIT_PATH=$dir/units
export SYSTEMD_GENERATOR_PATH=/nonexistent SYSTEMD_ENVIRONMENT_GENERATOR_PATH=/nonexistent
while read -r _; do
  if [[ -n $manager ]]; then wait "$manager"; fi
  (
    for cgroup in "${cgroups[@]}"; do
      find "$cgroup" -mindepth 1 -depth -type d -delete
      echo "$BASHPID" >"$cgroup/cgroup.procs"
    done
    exec /lib/systemd/systemd --user --log-target console </dev/null >>"$dir/log" 2>&1
  ) &
  manager=$!
  echo "$manager"
done
