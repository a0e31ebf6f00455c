#!/usr/bin/env bash
# Usage: test-host.sh [--share DIR]... [--volume IMAGE DIR]... [COMMAND...]
# Runs a command as root on an emulated Debian host that has KVM, cgroup v2 and vsock, and no network. With no
# command it runs those on standard input. docs/development.md has the details.
caller=$PWD
source "$(dirname "$0")/lib.sh"
repository=$PWD
cd "$caller"

shares=("$repository/bin")
volumes=()
while [[ ${1-} == --* ]]; do
  case $1 in
    --share)
      [[ -d ${2-} ]] || die "--share needs a folder, and '${2-}' is not one"
      shares+=("$(realpath -s "$2")")
      shift 2
      ;;
    --volume)
      [[ -f ${2-} && ${3-} == /* ]] || die "--volume needs a filesystem image, and the absolute path to mount it at"
      volumes+=("$(realpath "$2")" "$3")
      shift 3
      ;;
    *) die "there is no option $1; use --share DIR or --volume IMAGE DIR" ;;
  esac
done
deadline=${TEST_HOST_SECONDS:-1800}
[[ $deadline =~ ^[1-9][0-9]*$ ]] || die "TEST_HOST_SECONDS must be a number of seconds, and is '$deadline'"
[[ -d $repository/bin ]] || die "bin/ is missing: run \`make build\`"
disks=$("$repository/scripts/build-test-host.sh")

work=$(mktemp -d "${TMPDIR:-/var/tmp}/glovebox-test-host.XXXXXX")
# shellcheck disable=SC2317 # The trap calls it.
clean_up() {
  # shellcheck disable=SC2046 # One word for each process.
  kill $(jobs -p) 2>/dev/null || true
  wait
  rm -rf "$work"
}
trap clean_up EXIT
trap 'exit 130' INT
trap 'exit 143' TERM HUP
cd "$work"
mkdir job
mkfifo input.in input.out output
cp "$repository/deploy/test-host/init" job/
ln -s "$disks"/{vmlinuz,root.ext4} .

add_to_job() { echo "${*@Q}" >>job/script; }

# Writes go to an overlay that ends with QEMU, so several hosts can use one image.
drives=()
add_drive() { drives+=(-drive "id=$1,file=$1,if=none,format=raw,snapshot=on" -device "$2,drive=$1,serial=$1"); }

add_drive root.ext4 nvme
add_drive job.tar virtio-blk-pci
for i in "${!shares[@]}"; do
  # The copy fails if a file goes meanwhile, and `make test-deploy` may be writing these. The search for extended
  # attributes would enter them all the same, so it is turned off.
  left_out=()
  if ((i == 0)); then left_out=(-x -1 --exclude-path={cli,test-dist,testenv.test,THIRD-PARTY-NOTICES}); fi
  mkfs.erofs --quiet "${left_out[@]}" "share$i" "$(realpath "${shares[i]}")"
  add_drive "share$i" virtio-blk-pci
  add_to_job attach "share$i" "${shares[i]}" -t erofs -o ro
done
for ((i = 0; i < ${#volumes[@]}; i += 2)); do
  ln -s "${volumes[i]}" "volume$i"
  add_drive "volume$i" virtio-blk-pci
  add_to_job attach "volume$i" "${volumes[i + 1]}" -o noatime
done
for name in $(compgen -e | grep -E '^(GLOVEBOX|KATA)_'); do add_to_job export "$name=${!name}"; done
add_to_job mkdir -p "$caller"
add_to_job cd "$caller"
if (($#)); then
  add_to_job exec -- "$@"
  sed -i '1i exec </dev/null' job/script
else
  add_to_job exec bash
  # The port cannot pass on the end of the input, so a last command stands for it.
  { cat && printf '\nexit\n'; } <&0 >input.in &
fi
tar -cf job.tar job

kernel=(
  console=ttyS0 quiet panic=-1 mitigations=off cryptomgr.notests no_timer_check nowatchdog init_on_alloc=0
  root=/dev/nvme0n1 rw rootwait rootflags=noinit_itable devtmpfs.mount=1
  # The emulated timestamp counter is this machine's, but measures badly from inside. Every other clock is far slower.
  tsc=reliable "tsc_early_khz=$(awk '/^bogomips/ { printf "%d", $3 * 500; exit }' /proc/cpuinfo)"
)
# The emulator copies byte by byte under ERMS, and five levels of page tables lengthen every walk.
processor=max,erms=off,fsrm=off,la57=off
# With several processors, one can run code that another has just patched away, and the kernel then panics.
# KVM patches its code whenever a machine starts or ends.
processors=${TEST_HOST_CPUS:-1}

cat output &
relay=$!
# The init comes with the job, so that a change to it needs no new root disk.
start='mount -t tmpfs tmpfs /run; /sbin/modprobe virtio_blk; tar -xf /dev/vda -C /run; exec /run/job/init'
TMPDIR=$work timeout --foreground --kill-after 10 "$deadline" qemu-system-x86_64 \
  -nodefaults -no-user-config -display none -no-reboot -nic none \
  -M q35 -accel tcg -cpu "$processor" -smp "$processors" -m "${TEST_HOST_MIB:-4096}" \
  -kernel vmlinuz -append "${kernel[*]} init=/bin/sh -- -c \"$start\"" \
  "${drives[@]}" -device virtio-rng-pci -serial file:console -device virtio-serial-pci \
  -chardev pipe,id=input,path=input -device virtserialport,chardev=input,name=input \
  -chardev file,id=output,path=output -device virtserialport,chardev=output,name=output \
  -chardev file,id=status,path=status -device virtserialport,chardev=status,name=status </dev/null &
ended=0
wait $! || ended=$?

# QEMU opened the pipe if it came as far as the file after it.
if [[ -e status ]]; then wait "$relay"; fi
if [[ -s status ]]; then exit "$(<status)"; fi
if [[ -s console ]]; then tail -n 150 console >&2; fi
((ended != 124)) || die "the test host was powered off after $deadline s; TEST_HOST_SECONDS gives it longer"
die "the test host stopped before its command ended"
