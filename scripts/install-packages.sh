#!/usr/bin/env bash
# Installs those of the named Debian or Ubuntu packages that are missing.
source "$(dirname "$0")/lib.sh"

installed() { [[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed ]]; }

present() {
  case $1 in
    postgresql) compgen -G '/usr/lib/postgresql/*/bin/postgres' >/dev/null ;;
    redis-server) command -v redis-server >/dev/null ;;
    *) installed "$1" ;;
  esac
}

[[ $(uname -sm) == "Linux x86_64" ]] || die "Glovebox needs Linux on x86-64, and this is $(uname -sm)"
if ! command -v apt-get >/dev/null; then
  say "This is not Debian or Ubuntu, so see to it yourself that these are installed: $*"
  exit
fi

missing=()
for package in "$@"; do
  present "$package" || missing+=("$package")
done
((${#missing[@]})) || exit 0

# These packages start a system-wide server, which Glovebox does not use. One that was there before is left alone.
unwanted=()
if [[ " ${missing[*]} " == *" postgresql "* ]]; then unwanted+=(postgresql); fi
if [[ " ${missing[*]} " == *" redis-server "* ]]; then unwanted+=(redis-server); fi
if [[ " ${missing[*]} " == *" docker-registry "* ]]; then unwanted+=(docker-registry); fi

say "Installing missing packages: ${missing[*]}"
# shellcheck disable=SC2016 # The inner shell expands these.
as_root "install packages" bash -euc '
  export DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1
  apt-get -q update || echo "Some package lists are out of date; going on with those at hand." >&2
  apt-get -q -y -o DPkg::Lock::Timeout=300 install --no-install-recommends $1
  for service in $2; do
    echo "Turning off the system-wide $service service that its package set up." >&2
    if [[ -d /run/systemd/system ]]; then
      systemctl disable --now "$service"
    else
      "/etc/init.d/$service" stop || true # Some fail if the service is not running.
      update-rc.d "$service" disable
    fi
  done' bash "${missing[*]}" "${unwanted[*]}" </dev/null
