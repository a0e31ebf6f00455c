// Package qemu runs sandboxes as QEMU microVMs, with KVM or emulated.
//
// A machine's memory is a private mapping of an image that never changes, so machines that start from one image
// share its pages until they write them. Its disk is a reflink.
package qemu

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/glovebox/glovebox/services/agent/driver"
	"github.com/glovebox/glovebox/services/agent/image"
	"github.com/glovebox/glovebox/services/agent/network"
	"github.com/glovebox/glovebox/services/internal/guestlink"
	"github.com/glovebox/glovebox/services/internal/reflinkfs"
)

// Runtime is the driver's name in the API.
const Runtime = "qemu"

const restoreTimeout = 3 * time.Minute

// tapDescriptor is the first that QEMU inherits.
const tapDescriptor = 3

// The files of both a machine and an image.
const (
	diskFile    = "disk.ext4"
	memoryFile  = image.MemoryPrefix + ".raw"
	devicesFile = image.MemoryPrefix + "-devices"
)

// Driver implements driver.Driver.
type Driver struct {
	host     driver.Host
	build    string
	kvm      bool
	platform string
}

// NewKVM returns a driver that uses KVM. Only a boot shows whether KVM works.
func NewKVM(ctx context.Context, host driver.Host) (*Driver, error) {
	if _, err := os.Stat("/dev/kvm"); err != nil {
		return nil, errors.New("there is no /dev/kvm; turn on virtualisation in the firmware, or nested virtualisation in the cloud")
	}
	build, err := pinBuild(ctx, host)
	return &Driver{host: host, build: build, kvm: true, platform: "KVM on " + processorModel()}, err
}

// NewEmulated returns a driver that emulates the processor, which QEMU does not treat as a security boundary.
func NewEmulated(ctx context.Context, host driver.Host) (*Driver, error) {
	build, err := pinBuild(ctx, host)
	return &Driver{host: host, build: build, platform: "emulation"}, err
}

// Info implements driver.Driver.
func (d *Driver) Info() driver.Info {
	isolation := driver.Emulated
	if d.kvm {
		isolation = driver.MicroVM
	}
	return driver.Info{
		Runtime:      Runtime,
		Isolation:    isolation,
		Capabilities: []string{driver.DiskSnapshot, driver.MemorySnapshot, driver.SharedMemory},
		MinMemoryMiB: 128,
		Link:         network.Tap,
		Build:        d.build,
		Platform:     d.platform,
	}
}

// Overhead implements driver.Driver.
func (*Driver) Overhead(shape image.Shape, _ int) (int64, int) {
	return (192 + shape.MemoryMiB/64) << 20, 128 + shape.VCPUs
}

// Start implements driver.Driver.
func (d *Driver) Start(ctx context.Context, machine driver.Machine, from *image.Image, log *os.File) (int, error) {
	pid, err := d.launch(ctx, machine, from, log)
	if err == nil && from != nil && from.HasMemory() {
		err = awaitRestore(ctx, machine)
	}
	return pid, err
}

// awaitRestore keeps the agent's first packet from coming so early that it is dropped.
func awaitRestore(ctx context.Context, machine driver.Machine) error {
	ctx, cancel := context.WithTimeout(ctx, restoreTimeout)
	defer cancel()
	monitor, err := dialMonitor(ctx, machine.Dir)
	if err != nil {
		return err
	}
	defer monitor.close()
	for pause := time.Millisecond; ; pause += pause / 8 {
		var answer struct{ Status string }
		if err := monitor.call("query-status", nil, &answer); err != nil || answer.Status != "inmigrate" {
			return err
		}
		time.Sleep(pause)
	}
}

func (d *Driver) launch(ctx context.Context, machine driver.Machine, from *image.Image, log *os.File) (int, error) {
	if err := d.makeFiles(ctx, machine, from); err != nil {
		return 0, err
	}
	tap, err := machine.Link.OpenTap()
	if err != nil {
		return 0, err
	}
	defer tap.Close()
	monitor, err := listenMonitor(machine.Dir)
	if err != nil {
		return 0, err
	}
	defer monitor.Close()
	args, inherited := d.arguments(machine), []*os.File{tap, monitor}
	if from != nil && from.HasMemory() {
		devices, err := pipeFrom(from.Path(devicesFile))
		if err != nil {
			return 0, err
		}
		defer devices.Close()
		args, inherited = append(args, "-incoming", "fd:5"), append(inherited, devices)
	}
	return jail{machine: machine, root: d.host.Builds.Path(machine.Build), kvm: d.kvm}.start(ctx, args, inherited, log)
}

func (d *Driver) makeFiles(ctx context.Context, machine driver.Machine, from *image.Image) error {
	disk, memory := filepath.Join(machine.Dir, diskFile), filepath.Join(machine.Dir, memoryFile)
	err := os.WriteFile(filepath.Join(machine.Dir, devicesFile), nil, 0o600)
	if from == nil {
		err = errors.Join(err, d.host.Templates.CloneExt4(ctx, machine.Template, machine.DiskMiB<<20, disk))
	} else {
		err = errors.Join(err, reflinkfs.Clone(from.Path(diskFile), disk))
	}
	if from != nil && from.HasMemory() {
		// A link and not a clone, since only the very same file shares cached pages.
		return errors.Join(err, os.Link(from.Path(memoryFile), memory))
	}
	return errors.Join(err, os.WriteFile(memory, nil, 0o600), os.Truncate(memory, machine.MemoryMiB<<20))
}

// arguments describes the machine. Saved memory fits only the devices that it was saved with, and a machine may be
// restored by an older QEMU than today's: a change here must suit every build that a snapshot can name.
func (d *Driver) arguments(machine driver.Machine) []string {
	kernel := []string{
		"console=ttyS0", "quiet", "panic=-1", "reboot=t", "pci=off", "nomodeset", "cryptomgr.notests",
		"random.trust_cpu=on", "rcupdate.rcu_expedited=1", "no_timer_check", "tsc=reliable",
		"init_on_alloc=0", "transparent_hugepage=madvise", // Either would dirty shared pages that nothing uses.
	}
	accelerator, processor := "kvm", "host"
	if !d.kvm {
		accelerator, processor = "tcg,tb-size=32", "max"
		// The kernel's own measurement of the clock is unreliable under emulation.
		kernel = append(kernel, fmt.Sprintf("tsc_early_khz=%d", timestampKHz()))
	}
	return []string{
		"-L", firmwareDir, "-nodefaults", "-no-user-config", "-display", "none", "-no-reboot",
		"-sandbox", "on,obsolete=deny,elevateprivileges=deny,spawn=deny,resourcecontrol=deny",
		"-machine", "microvm,acpi=on,rtc=on,suppress-vmdesc=on,dump-guest-core=off,mem-merge=off,memory-backend=memory",
		"-accel", accelerator, "-cpu", processor, "-smp", fmt.Sprint(machine.VCPUs),
		"-m", fmt.Sprintf("%dM", machine.MemoryMiB),
		"-object", fmt.Sprintf("memory-backend-file,id=memory,size=%dM,mem-path=/%s,share=off", machine.MemoryMiB, memoryFile),
		"-global", "migration.send-configuration=off",
		"-global", "migration.announce-rounds=0", // No switch has to learn of a restored guest.
		"-global", "virtio-mmio.force-legacy=false",
		"-kernel", "/" + kernelFile, "-initrd", "/" + initramfsFile,
		"-append", strings.Join(kernel, " ") + " -- " + guestlink.BootVM,
		// A running sandbox does not survive its host, and a snapshot is flushed by the agent.
		"-drive", "id=disk,if=none,format=raw,cache=unsafe,discard=unmap,werror=enospc,file.locking=off,file=" + jailedDisk,
		"-device", "virtio-blk-device,drive=disk",
		"-netdev", fmt.Sprint("tap,id=link,fd=", tapDescriptor),
		"-device", "virtio-net-device,netdev=link,mac=" + guestlink.GuestMAC,
		"-chardev", "socket,id=monitor,fd=4,server=on,wait=off", "-mon", "chardev=monitor,mode=control",
		"-chardev", "stdio,id=console,signal=off", "-serial", "chardev:console",
	}
}

// pipeFrom returns a pipe that yields the file, since newer QEMUs refuse a plain file as a migration stream.
func pipeFrom(path string) (*os.File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	go func() {
		defer file.Close()
		defer writer.Close()
		_, _ = io.Copy(writer, file) // QEMU ends if the stream does.
	}()
	return reader, nil
}

// HeldLink implements driver.LinkHolder.
func (*Driver) HeldLink(machine driver.Machine) (*network.Link, error) {
	return network.BehindTap(machine.PID, tapDescriptor)
}

// Continue implements driver.Driver.
func (*Driver) Continue(ctx context.Context, machine driver.Machine) error {
	monitor, err := dialMonitor(ctx, machine.Dir)
	if err != nil {
		return err
	}
	defer monitor.close()
	return monitor.call("cont", nil, nil)
}

// Check implements driver.Checker. QEMU stays up, with the guest stopped, when KVM meets something it cannot run, and
// when the host's disk is full. The guest then loses no write, and tries again here.
func (*Driver) Check(ctx context.Context, machine driver.Machine) string {
	monitor, err := dialMonitor(ctx, machine.Dir)
	if err != nil {
		return ""
	}
	defer monitor.close()
	var answer struct{ Status string }
	_ = monitor.call("query-status", nil, &answer) // A QEMU that is too busy to answer is not dead.
	switch answer.Status {
	case "internal-error":
		return "KVM could not run the guest's code"
	case "io-error", "paused": // No save is under way during a check, so the second is a Continue that failed.
		_ = monitor.call("cont", nil, nil) // The next check tries again.
	}
	return ""
}
