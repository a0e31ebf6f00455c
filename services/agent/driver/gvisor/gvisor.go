// Package gvisor runs sandboxes under gVisor's runsc.
//
// The root is the template's EROFS image under an overlay whose writes go to a file in the machine's folder.
package gvisor

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/glovebox/glovebox/services/agent/driver"
	"github.com/glovebox/glovebox/services/agent/image"
	"github.com/glovebox/glovebox/services/agent/launch"
	"github.com/glovebox/glovebox/services/agent/network"
)

// Runtime is the driver's name in the API.
const Runtime = "gvisor"

// The folders of a machine.
const (
	stateDir      = "state"
	emptyRootDir  = "root"
	checkpointDir = "checkpoint"
)

// A starting runsc sees its folders at fixed paths, in a mount namespace of its own. It cannot read a path with a
// comma, would put its control socket in the host's /run if the path were long, and starts the sandbox as a user
// who cannot enter the data folder. Later calls find the socket by the state folder's true path.
const (
	// viewDir is a folder that every host has and runsc does not use. Its gofer mounts over /proc/fs, for one.
	viewDir = "/sys/dev"
	// viewOfState also takes the overlay's unnamed file.
	viewOfState = viewDir + "/state"
	viewOfBuild = viewDir + "/build"
)

// timerSlack lets the host serve gVisor's many short sleeps with fewer interrupts, which are dear in a virtual machine.
// A guest's timers already run on whole milliseconds.
const timerSlack = 500 * time.Microsecond

// Driver implements driver.Driver.
type Driver struct {
	host  driver.Host
	build string
}

// New pins runsc with the guest daemon, since a checkpoint maps the daemon's file and needs the same one again.
func New(ctx context.Context, host driver.Host) (*Driver, error) {
	files := map[string]string{
		"runsc":                        filepath.Join(host.RuntimeDir, "runsc"),
		"guest/" + driver.GuestProgram: filepath.Join(host.RuntimeDir, driver.GuestProgram),
	}
	sidecars, err := os.ReadDir(filepath.Join(host.RuntimeDir, "gvisor-bin"))
	if err != nil {
		return nil, fmt.Errorf("%w; `make build` builds gVisor", err)
	}
	for _, sidecar := range sidecars {
		name := filepath.Join("gvisor-bin", sidecar.Name())
		files[name] = filepath.Join(host.RuntimeDir, name)
	}
	if _, err := exec.LookPath("mkfs.erofs"); err != nil {
		return nil, errors.New("mkfs.erofs is missing; install the package erofs-utils")
	}
	build, err := host.Builds.Pin(ctx, Runtime, files, nil)
	if err != nil {
		return nil, err
	}
	return &Driver{host: host, build: build}, nil
}

// Info implements driver.Driver. runsc itself checks that a checkpoint suits the processor.
func (d *Driver) Info() driver.Info {
	return driver.Info{
		Runtime:      Runtime,
		Isolation:    driver.UserspaceKernel,
		Capabilities: []string{driver.DiskSnapshot, driver.MemorySnapshot},
		MinMemoryMiB: 64,
		Link:         network.Veth,
		Build:        d.build,
	}
}

// Overhead implements driver.Driver. The host's kill for memory would take the whole sandbox with its files, so the
// margin is wide enough for gVisor's own needs and for the guest daemon to stop an offender first.
func (*Driver) Overhead(shape image.Shape, guestProcesses int) (int64, int) {
	return (320 + shape.MemoryMiB/4) << 20, 1024 + 8*guestProcesses
}

// Start implements driver.Driver.
func (d *Driver) Start(ctx context.Context, machine driver.Machine, from *image.Image, log *os.File) (int, error) {
	for _, dir := range []string{stateDir, emptyRootDir} {
		if err := os.Mkdir(filepath.Join(machine.Dir, dir), 0o755); err != nil {
			return 0, err
		}
	}
	spec, err := d.spec(ctx, machine, from)
	if err != nil {
		return 0, err
	}
	encoded, err := json.Marshal(spec)
	if err != nil {
		return 0, err
	}
	// runsc gives the guest the size of the host's memory unless it manages the cgroup, which is the agent's job.
	memoryInfo := filepath.Join(machine.Dir, "meminfo")
	err = errors.Join(
		os.WriteFile(filepath.Join(machine.Dir, "config.json"), encoded, 0o600),
		os.WriteFile(memoryInfo, fmt.Appendf(nil, "MemTotal: %d kB\n", machine.MemoryMiB<<10), 0o644),
	)
	if err != nil {
		return 0, err
	}
	verb := []string{"run"}
	if from != nil && from.HasMemory() {
		if err := linkCheckpoint(from, filepath.Join(machine.Dir, checkpointDir)); err != nil {
			return 0, err
		}
		verb = []string{"restore", "--image-path", filepath.Join(machine.Dir, checkpointDir)}
	}
	pidFile := filepath.Join(machine.Dir, "pid")
	// The gofer, which may open no network socket, is there only to keep the link's near end alive.
	args := append([]string{"--root", viewOfState, "--gofer-network-namespace", machine.Link.HostNamespace()}, verb...)
	command := d.runsc(ctx, machine, append(args, "--detach", "--bundle", machine.Dir, "--pid-file", pidFile)...)
	// runsc gives all three streams to the sandbox's user, so none may be the host's /dev/null.
	command.Path, command.Stdin, command.Stdout, command.Stderr = viewOfBuild+"/runsc", log, log, log
	err = launch.Run(command, machine.Cgroup, func() error {
		return errors.Join(
			unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(timerSlack), 0, 0, 0),
			unix.Mount(memoryInfo, "/proc/meminfo", "", unix.MS_BIND, ""),
			unix.Mount("tmpfs", viewDir, "tmpfs", 0, "size=4k,mode=755"),
			os.Mkdir(viewOfState, 0o700),
			os.Mkdir(viewOfBuild, 0o700),
			unix.Mount(filepath.Join(machine.Dir, stateDir), viewOfState, "", unix.MS_BIND, ""),
			unix.Mount(d.host.Builds.Path(machine.Build), viewOfBuild, "", unix.MS_BIND, ""),
		)
	})
	if err != nil {
		// It can fail by chance: runsc opens the new process's namespace, which is gone while that process executes itself.
		return 0, fmt.Errorf("%w: runsc %s: %w", driver.ErrFalseStart, verb[0], err)
	}
	// gVisor has the files open and may still be reading them.
	if err := os.RemoveAll(filepath.Join(machine.Dir, checkpointDir)); err != nil {
		return 0, err
	}
	pid, err := os.ReadFile(pidFile)
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(string(pid))
}

// HeldLink implements driver.LinkHolder.
func (*Driver) HeldLink(machine driver.Machine) (*network.Link, error) {
	pids, err := machine.Cgroup.Processes()
	for _, pid := range pids {
		if link, err := network.AroundProcess(pid); err == nil {
			return link, nil
		}
	}
	return nil, errors.Join(errors.New("the machine has no gofer"), err)
}

// outputPatience keeps a call from waiting for a pipe that a stuck sandbox still holds after runsc has ended.
const outputPatience = 30 * time.Second

// containerName is the same in every machine, since each has a state folder of its own.
const containerName = "sandbox"

func (d *Driver) runsc(ctx context.Context, machine driver.Machine, args ...string) *exec.Cmd {
	flags := []string{
		"--root", filepath.Join(machine.Dir, stateDir),
		"--overlay2", "root:dir=" + viewOfState,
		"--ignore-cgroups",
		"--directfs=false", // The root is an image, so gVisor needs no right to open host files.
		"--host-settings=ignore",
		"--in-sandbox-cgroup=v2",
		"--allow-suid",
		"--signal-unkillable-policy=linux",
		"--allow-rootfs-tar-annotation",
		"--tar-timestamp-resolution=nanoseconds",
		"--restore-spec-validation=ignore", // The paths in a spec are each machine's own.
	}
	program := filepath.Join(d.host.Builds.Path(machine.Build), "runsc")
	command := exec.CommandContext(ctx, program, append(append(flags, args...), containerName)...)
	command.Dir, command.Env = "/", []string{}
	command.WaitDelay = outputPatience
	return command
}
