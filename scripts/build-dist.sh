#!/usr/bin/env bash
# Usage: build-dist.sh FOLDER LEVEL PLATFORM... Packs what `make build cli notices` left in bin/, with zstd at that level.
source "$(dirname "$0")/lib.sh"

umask 022
mkdir -p "${1:?name a folder}"
out=$(realpath "$1") level=${2:?name a level of compression}
shift 2
version=$(bin/gloveboxd --version)
version=${version##* } version=${version%+*}
rm -f "$out"/{glovebox[-_]*,SHA256SUMS}
work=$(mktemp -d "$out/.work.XXXXXX")
trap 'rm -rf "$work"' EXIT

say "Packing the archive"
name=glovebox-$version-linux-amd64
host=$work/$name
mkdir "$host"
# A start knows a rebuilt template by its size and time.
cp -rL --preserve=timestamps bin/{gloveboxd,glovebox,glovebox-guest,runsc,gvisor-bin,base,code,vm,THIRD-PARTY-NOTICES} \
  LICENSE deploy/systemd docs "$host"
chmod -R u+w,go=u,go-w "$host"
pack() { tar --create --directory "$work" --sort=name --owner=0 --group=0 --numeric-owner "$@"; }
pack "$name" | zstd --quiet -T0 "-$level" -o "$out/$name.tar.zst"

say "Packing the Debian package"
root=$work/package
mkdir -p "$root"/{DEBIAN,etc/glovebox,usr/{bin,lib/{systemd/system,sysusers.d},share/doc/glovebox}}
install -m 600 "$host"/systemd/*.env "$root/etc/glovebox"
mv "$host"/systemd/*.service "$root/usr/lib/systemd/system"
mv "$host/systemd/sysusers.conf" "$root/usr/lib/sysusers.d/glovebox.conf"
mv "$host/LICENSE" "$root/usr/share/doc/glovebox/copyright"
mv "$host"/{THIRD-PARTY-NOTICES,docs} "$root/usr/share/doc/glovebox"
rm -r "$host/systemd"
mv "$host" "$root/usr/lib/glovebox"
ln -s ../lib/glovebox/glovebox{,d} "$root/usr/bin"
install deploy/debian/{postinst,prerm,postrm} "$root/DEBIAN"
find "$root/etc" -type f -printf '/etc/%P\n' | sort >"$root/DEBIAN/conffiles"
sed "1a Version: $version\nInstalled-Size: $(du -sk --apparent-size "$root" | cut -f1)" deploy/debian/control >"$root/DEBIAN/control"
# With this variable, dpkg-deb would change the templates' times.
env -u SOURCE_DATE_EPOCH dpkg-deb --root-owner-group -Zzstd "-z$level" --build "$root" "$out/glovebox_${version}_amd64.deb" >/dev/null

for platform in "${@/\//-}"; do
  say "Packing the command line for $platform"
  name=glovebox-cli-$version-$platform
  mkdir "$work/$name"
  install "bin/cli/$platform"/glovebox* "$work/$name"
  install -m 644 LICENSE "$work/$name"
  scripts/print-notices.sh "bin/cli/$platform"/glovebox* >"$work/$name/THIRD-PARTY-NOTICES"
  pack --gzip --file "$out/$name.tar.gz" "$name"
done

(cd "$out" && sha256sum glovebox[-_]* >SHA256SUMS)
say "Glovebox $version is in $out"
