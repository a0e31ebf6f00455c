# shellcheck shell=sh
# Runs inside the base template's root once its packages are installed.
umask 022

useradd --uid 1000 --user-group --create-home --shell /bin/bash user
install -d -o user -g user /home/user/.local /home/user/.local/bin

# Without !fqdn, sudo looks the sandbox's host name up in DNS on every call.
cat >/etc/sudoers.d/user <<'END'
Defaults !fqdn
user ALL=(ALL:ALL) NOPASSWD: ALL
END
chmod 0440 /etc/sudoers.d/user

# A sandbox is disposable, so the system's Python needs no protection from pip.
cat >/etc/pip.conf <<'END'
[global]
break-system-packages = true
disable-pip-version-check = true
root-user-action = ignore
END

# Nothing of the machine that built the template stays in it, its mirror included.
rm -f /etc/apt/sources.list /etc/hostname /etc/resolv.conf
cp /usr/share/doc/apt/examples/debian.sources /etc/apt/sources.list.d/debian.sources
echo sandbox >/etc/hostname
: >/etc/resolv.conf
printf '127.0.0.1\tlocalhost\n::1\tlocalhost\n' >/etc/hosts
find /var/log -type f -delete
rm -f /var/cache/debconf/*-old /var/lib/dpkg/*-old /var/cache/ldconfig/aux-cache
