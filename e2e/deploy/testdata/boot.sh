#!/usr/bin/env bash
# Usage: boot.sh DIR DIST
# Boots a machine with systemd as pid 1, prints its process id, and returns once it has shut down.
# Its disk is DIR, and it sees DIST at /dist.
# It has 8 GB, namespaces and cgroups of its own, and no network. Its system is DIST/debian.tar if there is one, and
# otherwise an overlay of this machine's packages, with none of its data or enabled services.
set -euo pipefail
dir=$1 dist=$2 root=$1/root
PATH=$PATH:/usr/sbin:/sbin
umask 022

# Prints each hierarchy's type, options and mount point.
hierarchies() { findmnt --list --noheadings --types cgroup,cgroup2 --output FSTYPE,FS-OPTIONS,TARGET | grep ' /sys/fs/cgroup'; }

if (($$ != 1)); then
  cgroups=()
  clean_up() {
    for cgroup in "${cgroups[@]}"; do
      until find "$cgroup" -depth -type d -delete 2>/dev/null || [[ ! -d $cgroup ]]; do sleep 0.1; done
    done
  }
  trap clean_up EXIT
  while read -r type options path; do
    if [[ $path == /sys/fs/cgroup ]]; then
      echo '+cpu +memory +pids' >"$path/cgroup.subtree_control"
    elif [[ $type == cgroup ]]; then
      options=${options//xattr,/}
      path+=$(grep -E "[:,]$(cut -d, -f2 <<<"$options")[:,]" /proc/self/cgroup | cut -d: -f3)
    fi
    cgroup=$path/${dir##*/}
    mkdir "$cgroup"
    cgroups+=("$cgroup")
    for file in "$cgroup"/memory.{max,limit_in_bytes}; do
      if [[ -f $file ]]; then echo 8000000000 >"$file"; fi
    done
    if [[ $options == *cpuset* ]]; then cp "$path"/cpuset.{cpus,mems} "$cgroup"; fi
  done < <(hierarchies)
  (
    for cgroup in "${cgroups[@]}"; do echo "$BASHPID" >"$cgroup/cgroup.procs"; done
    exec unshare --cgroup --ipc --mount --net --pid --uts --kill-child "$0" "$@" </dev/null
  ) &
  machine=$!
  # The end of the input pulls the plug.
  { read -r _ || kill -KILL "$machine"; } <&0 &>/dev/null &
  wait "$machine" 2>/dev/null || true
  kill $! 2>/dev/null || true
  exit
fi

first=
[[ -d $root ]] || first=1
mkdir -p "$root"/{dev,dist,proc,run,sys}
mount --bind "$root" "$root"
cd "$root"
if [[ ! -f $dist/debian.tar ]]; then
  for path in etc usr var/lib/dpkg; do
    mkdir -p "$path" "$dir/upper/$path" "$dir/work/$path"
    mount -t overlay overlay -o "lowerdir=/$path,upperdir=$dir/upper/$path,workdir=$dir/work/$path" "$path"
  done
  if [[ $first ]]; then
    ln -s usr/{bin,lib,lib64,sbin} .
    ln -s ../run var/run
    rm -rf etc/{apt/*,crypttab,fstab,glovebox,init.d,postgresql,rc?.d,systemd/system/*} usr/sbin/policy-rc.d
    mkdir -p root var/{cache,lib,log}/apt var/log/postgresql
    install -d -o redis var/{lib,log}/redis
    install -d -m 1777 tmp var/tmp
  fi
elif [[ $first ]]; then
  tar --extract --numeric-owner --file "$dist/debian.tar"
fi
mount --bind -o ro "$dist" dist

# The kernel is shared, so its settings are read-only, but for those of a network namespace.
mount -t tmpfs -o mode=755 tmpfs run
mount -t proc proc proc
mount --bind -o ro proc/sys proc/sys
mkdir run/proc
# gVisor can mount a /proc in a user namespace only where one is in full view.
mount -t proc proc run/proc
mount --bind run/proc/sys/net proc/sys/net
cat /proc/sys/kernel/random/uuid >run/boot-id
mount --bind run/boot-id proc/sys/kernel/random/boot_id
mount -t sysfs -o ro sysfs sys
if [[ ! -f /sys/fs/cgroup/cgroup.procs ]]; then mount -t tmpfs -o mode=755 tmpfs sys/fs/cgroup; fi
layout=$(hierarchies)
while read -r type options path; do mount --mkdir -t "$type" -o "$options" "$type" ".$path"; done <<<"$layout"

mount -t tmpfs -o mode=755 tmpfs dev
mkdir dev/{net,pts}
cp -a /dev/{full,loop-control,null,random,tty,urandom,zero} dev
cp -a /dev/net/tun dev/net
for number in {0..255}; do mknod "dev/loop$number" b 7 "$number"; done
mount -t devpts -o newinstance,ptmxmode=666 devpts dev/pts
ln -s pts/ptmx dev/ptmx

# The first field is this process's id outside.
read -r pid _ </proc/self/stat
mkdir -p .old
pivot_root . .old
umount --lazy /.old
echo "$pid"
exec env -i container=glovebox-test setpriv --bounding-set -audit_control,-audit_read,-sys_module,-sys_rawio,-sys_time,-syslog \
  /usr/lib/systemd/systemd --unit multi-user.target >&2
