package gvisor

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"

	"github.com/opencontainers/runtime-spec/specs-go"

	"github.com/glovebox/glovebox/services/agent/driver"
	"github.com/glovebox/glovebox/services/agent/image"
	"github.com/glovebox/glovebox/services/internal/guestlink"
	"github.com/glovebox/glovebox/services/internal/problem"
)

const guestMount = "/.glovebox"

// rootCapabilities hold inside gVisor's kernel alone. Raw sockets stay off, as runsc has them by default.
var rootCapabilities = []string{
	"CAP_AUDIT_WRITE", "CAP_CHOWN", "CAP_DAC_OVERRIDE", "CAP_DAC_READ_SEARCH", "CAP_FOWNER", "CAP_FSETID",
	"CAP_IPC_LOCK", "CAP_IPC_OWNER", "CAP_KILL", "CAP_MKNOD", "CAP_NET_ADMIN", "CAP_NET_BIND_SERVICE", "CAP_SETFCAP",
	"CAP_SETGID", "CAP_SETPCAP", "CAP_SETUID", "CAP_SYS_ADMIN", "CAP_SYS_CHROOT", "CAP_SYS_NICE", "CAP_SYS_PTRACE",
	"CAP_SYS_RESOURCE",
}

// linkRoot gives a machine its root filesystem. A checkpoint refers to places in the very file that it was made on.
func (d *Driver) linkRoot(ctx context.Context, machine driver.Machine, from *image.Image, target string) error {
	if from != nil && from.HasMemory() {
		err := os.Link(from.Path(image.RootFile), target)
		if errors.Is(err, os.ErrNotExist) {
			return problem.New(problem.SnapshotDamaged, `the saved state is damaged: its file %q is missing; "memory": false starts from the disk alone`, image.RootFile)
		}
		return err
	}
	root, err := d.host.Templates.EROFS(ctx, machine.Template)
	if err != nil {
		return err
	}
	return os.Link(root, target)
}

func (d *Driver) spec(ctx context.Context, machine driver.Machine, from *image.Image) (*specs.Spec, error) {
	root := filepath.Join(machine.Dir, image.RootFile)
	if err := d.linkRoot(ctx, machine, from, root); err != nil {
		return nil, err
	}
	annotations := map[string]string{
		"dev.gvisor.spec.rootfs.type":    "erofs",
		"dev.gvisor.spec.rootfs.source":  root,
		"dev.gvisor.spec.rootfs.overlay": "dir=" + viewOfState,
	}
	diskBytes := machine.DiskMiB << 20
	if from != nil && !from.HasMemory() {
		annotations["dev.gvisor.tar.rootfs.upper"] = from.Path(diskFile)
		// The holes in sparse files come back as data, and must still fit.
		archive, err := os.Stat(from.Path(diskFile))
		if err != nil {
			return nil, err
		}
		diskBytes = max(diskBytes, archive.Size())
	}
	annotations["dev.gvisor.spec.rootfs.options"] = "size=" + strconv.FormatInt(diskBytes, 10)
	// Files in memory cannot be killed, so they must not be able to take all of it.
	memoryDisk := func(path, mode string, share int64) specs.Mount {
		size := "size=" + strconv.FormatInt(machine.MemoryMiB<<20/share, 10)
		return specs.Mount{Destination: path, Type: "tmpfs", Options: []string{"nosuid", "mode=" + mode, size}}
	}
	return &specs.Spec{
		Version:     specs.Version,
		Root:        &specs.Root{Path: emptyRootDir},
		Annotations: annotations,
		Process: &specs.Process{
			Args: []string{guestMount + "/" + driver.GuestProgram, guestlink.BootContainer},
			Cwd:  "/",
			Capabilities: &specs.LinuxCapabilities{
				Bounding: rootCapabilities, Effective: rootCapabilities, Permitted: rootCapabilities,
			},
		},
		Mounts: []specs.Mount{
			{Destination: "/proc", Type: "proc"},
			memoryDisk("/dev/shm", "1777", 2),
			memoryDisk("/run", "0755", 8),
			{
				Destination: guestMount, Type: "bind", Options: []string{"bind", "ro"},
				Source: filepath.Join(d.host.Builds.Path(machine.Build), "guest"),
			},
		},
		Linux: &specs.Linux{Namespaces: []specs.LinuxNamespace{
			{Type: specs.PIDNamespace}, {Type: specs.MountNamespace}, {Type: specs.IPCNamespace},
			{Type: specs.UTSNamespace}, {Type: specs.NetworkNamespace, Path: machine.Link.GuestNamespace()},
		}},
	}, nil
}
