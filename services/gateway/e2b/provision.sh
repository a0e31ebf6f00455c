# Gives an image what E2B's clients expect of every template. It runs as root, in any POSIX shell.
set -e
touch /etc/passwd /etc/group
grep -q '^root:' /etc/passwd || echo 'root:x:0:0::/root:/bin/sh' >>/etc/passwd
grep -q '^root:' /etc/group || echo 'root:x:0:' >>/etc/group
if ! grep -q '^user:' /etc/passwd; then
  id=1000
  while grep -q "^[^:]*:[^:]*:$id:" /etc/passwd /etc/group; do id=$((id + 1)); done
  echo "user:x:$id:$id::/home/user:/bin/bash" >>/etc/passwd
  grep -q '^user:' /etc/group || echo "user:x:$id:" >>/etc/group
  [ ! -f /etc/shadow ] || echo 'user:*:::::::' >>/etc/shadow
  mkdir -p /home/user
  chown "$id:$id" /home/user
fi

has() { command -v "$1" >/dev/null; }
add_tools() {
  if has apt-get; then
    apt-get update -qq &&
      DEBIAN_FRONTEND=noninteractive apt-get install -qqy --no-install-recommends bash ca-certificates curl git iproute2 procps sudo
  elif has apk; then
    apk add --quiet --no-cache bash ca-certificates curl git iproute2 procps sudo
  elif has dnf; then
    dnf install --quiet --assumeyes --allowerasing bash ca-certificates curl git iproute procps-ng sudo
  else
    false
  fi
}
{ has bash && has curl && has git && has ss && has pgrep && has sudo; } || add_tools ||
  echo 'Some of bash, curl, git, ss, pgrep and sudo are missing, and could not be installed.'

mkdir -p /etc/sudoers.d
echo 'user ALL=(ALL:ALL) NOPASSWD: ALL' >/etc/sudoers.d/user
chmod 440 /etc/sudoers.d/user
if [ ! -e /bin/bash ]; then
  printf '#!/bin/sh\nexec %s "$@"\n' "$(command -v bash || echo /bin/sh)" >/bin/bash
  chmod 755 /bin/bash
fi
