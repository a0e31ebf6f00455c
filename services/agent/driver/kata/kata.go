// Package kata runs sandboxes in Kata Containers' microVMs, through containerd.
//
// The root is an ext4 file in the machine's folder, which reaches the guest as a disk by way of a loop device. Kata
// cannot save memory, so an image is a clone of that file.
package kata

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	containerd "github.com/containerd/containerd/v2/client"

	"github.com/glovebox/glovebox/services/agent/driver"
	"github.com/glovebox/glovebox/services/agent/image"
	"github.com/glovebox/glovebox/services/agent/network"
	"github.com/glovebox/glovebox/services/internal/durable"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/reflinkfs"
)

// Runtime is the driver's name in the API.
const Runtime = "kata"

// savedDiskFile is the one file of an image.
const savedDiskFile = "disk.ext4"

// The files of a machine.
const (
	// diskFile has a name by which udev can tell it from whatever else the host has on loop devices.
	diskFile = "disk.glovebox.ext4"
	// containerFile holds the name of the machine's container, from before containerd hears of it.
	containerFile     = "container"
	configurationFile = "kata.toml"
)

const (
	// GuestReserveMiB is added to a virtual machine's memory for its kernel and Kata's agent.
	GuestReserveMiB = 128
	// minMemoryMiB makes, with the reserve, the least that Kata accepts.
	minMemoryMiB = 128
)

// shim is the program that containerd runs for a machine.
type shim interface {
	// describe fills in the runtime's name, isolation and platform.
	describe(info *driver.Info)
	// prepare tells containerd what to run.
	prepare(machine driver.Machine) (containerd.NewContainerOpts, error)
	// sharesKernel reports whether the host's own kernel runs the guest, and so has to mount its disk.
	sharesKernel() bool
	// forget removes what the shim keeps on the host for a container.
	forget(container string) error
}

// Driver implements driver.Driver.
type Driver struct {
	host   driver.Host
	daemon daemon
	shim   shim
	info   driver.Info
}

// New fails only where Kata is not installed at all. Any other lack shows when a machine starts, so that an agent can
// still take over, and end, the machines that already run.
func New(ctx context.Context, host driver.Host, config Config) (*Driver, error) {
	config = config.withDefaults()
	daemon := newDaemon(config.Containerd, host.DataDir)
	if config.absent() {
		return nil, errors.Join(fmt.Errorf("%w: there is no %s; docs/kata.md tells how to set it up", driver.ErrNotInstalled, config.Dir),
			daemon.findSocket(), checkHost())
	}
	return newDriver(ctx, host, daemon, config)
}

func newDriver(ctx context.Context, host driver.Host, daemon daemon, shim shim) (_ *Driver, err error) {
	info := driver.Info{Capabilities: []string{driver.DiskSnapshot}, MinMemoryMiB: minMemoryMiB, Link: network.Veth}
	shim.describe(&info)
	files := map[string]string{driver.GuestProgram: filepath.Join(host.RuntimeDir, driver.GuestProgram)}
	if info.Build, err = host.Builds.Pin(ctx, info.Runtime, files, nil); err != nil {
		return nil, err
	}
	return &Driver{host: host, daemon: daemon, shim: shim, info: info}, nil
}

// Info implements driver.Driver.
func (d *Driver) Info() driver.Info { return d.info }

// Overhead implements driver.Driver. It covers the guest's reserve, the shim and QEMU.
func (d *Driver) Overhead(shape image.Shape, guestProcesses int) (int64, int) {
	tasks := 512 + shape.VCPUs
	if d.shim.sharesKernel() {
		tasks += guestProcesses
	}
	return (GuestReserveMiB + 256 + shape.MemoryMiB/64) << 20, tasks
}

// Start implements driver.Driver. The shim's messages go to containerd's log.
func (d *Driver) Start(ctx context.Context, machine driver.Machine, from *image.Image, _ *os.File) (int, error) {
	runtime, shimErr := d.shim.prepare(machine)
	client, daemonErr := d.daemon.connect(ctx)
	if daemonErr == nil {
		defer client.Close()
	}
	if err := errors.Join(shimErr, daemonErr); err != nil {
		return 0, err
	}
	disk := filepath.Join(machine.Dir, diskFile)
	var err error
	if from == nil {
		err = d.host.Templates.CloneExt4(ctx, machine.Template, machine.DiskMiB<<20, disk)
	} else {
		err = reflinkfs.Clone(from.Path(savedDiskFile), disk)
	}
	if err := errors.Join(err, machine.Link.PinGuest(filepath.Join(machine.Dir, driver.GuestNetworkFile))); err != nil {
		return 0, err
	}
	if err := hideFromUdev(ctx, udevDir); err != nil {
		return 0, err
	}
	// A shim that takes a disk for an ordinary root mounts it on the host. The claim makes that fail.
	device, err := attachLoop(disk, !d.shim.sharesKernel())
	if err != nil {
		return 0, err
	}
	defer device.Close()
	pid, err := d.run(ctx, client, machine, runtime, device.Name())
	if err != nil {
		return 0, err
	}
	// No sooner, or a shim that outlived its agent could open the device after it had become another sandbox's.
	return pid, detachWhenUnused(device)
}

// Save implements driver.Driver. The guest has frozen its root by the time that stopping returns.
func (d *Driver) Save(_ context.Context, machine driver.Machine, dir string, _ driver.SaveOptions, stopping func() error) (driver.Saved, error) {
	disk := filepath.Join(machine.Dir, diskFile)
	// A clone first flushes its source, so as much of that as can be is done while the machine still runs.
	if err := durable.Sync(disk); err != nil {
		return driver.Saved{}, err
	}
	if d.shim.sharesKernel() {
		defer thawFromHost(machine.PID)
	}
	if err := stopping(); err != nil {
		return driver.Saved{}, err
	}
	return driver.Saved{}, reflinkfs.Clone(disk, filepath.Join(dir, savedDiskFile))
}

// Continue implements driver.Driver.
func (*Driver) Continue(context.Context, driver.Machine) error { return nil }

// lack is something that the host needs and does not have. The operator reads all of it, and a tenant only its name.
type lack struct {
	what   string
	detail error
}

func (l lack) Error() string { return l.what + ": " + l.detail.Error() }

func (l lack) Unwrap() error {
	return problem.New(problem.RuntimeFailed, "the sandbox's host cannot run kata at present: %s; `gloveboxd doctor` tells its operator more", l.what)
}
