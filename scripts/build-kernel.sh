#!/usr/bin/env bash
# Fills bin/vm from Debian's cloud kernel: vmlinux, its copyright, and in modules/ what a microVM must load, in order.
source "$(dirname "$0")/lib.sh"

modules=(virtio_mmio virtio_blk virtio_net crc32c_generic ext4 fuse)

say "Fetching the microVM kernel from Debian's packages"
mkdir -p bin
work=$(mktemp -d bin/.vm.XXXXXX)
trap 'rm -rf "$work"' EXIT
mkdir -p "$work/root" "$work/vm/modules"
debian_tar --variant=extract --include=linux-image-cloud-amd64 |
  tar -x -C "$work/root" --no-same-owner --wildcards './boot/*' './usr/lib/modules/*' './usr/share/doc/linux-image-*'
release=$(basename "$work"/root/usr/lib/modules/*)
image=$work/root/boot/vmlinuz-$release

# The boot protocol's header locates the compressed kernel, whose last four bytes are its size.
field() { od -An -t "u$2" -j "$(($1))" -N "$2" "$image" | tr -d ' '; }
start=$((($(field 0x1f1 1) + 1) * 512 + $(field 0x248 4)))
dd if="$image" of="$work/payload" iflag=skip_bytes,count_bytes bs=1M skip="$start" count=$(($(field 0x24c 4) - 4)) status=none

decompress() {
  case $(od -An -t x1 -N 4 "$1" | tr -d ' ') in
    fd377a58) xz -dc <"$1" ;;
    28b52ffd) zstd -dc <"$1" ;;
    02214c18) lz4 -dc <"$1" ;;
    7f454c46) cat "$1" ;;
    *) die "$1 is compressed in a format that this script does not know" ;;
  esac
}
decompress "$work/payload" >"$work/vm/vmlinux"
{
  echo "Built by Debian from its source package linux $(grep -aoPm1 'Linux version .* Debian \K\d\S+' "$work/vm/vmlinux")."
  cat "$work/root/usr/share/doc/linux-image-$release/copyright"
} >"$work/vm/copyright"

ln -s usr/lib "$work/root/lib"
depmod --basedir "$work/root" "$release"
modprobe --config /dev/null --dirname "$work/root" --set-version "$release" --show-depends --all "${modules[@]}" |
  sed -n 's/^insmod \(.*[^ ]\) *$/\1/p' | awk '!seen[$0]++' >"$work/order"
count=0
while read -r module; do
  name=$(basename "$module")
  printf -v number %02d $((++count))
  decompress "$module" >"$work/vm/modules/$number-${name%%.*}.ko"
done <"$work/order"

rm -rf bin/vm
mv "$work/vm" bin/vm
say "Linux $release, with $count modules"
