package kata

import (
	"path"
	"path/filepath"
	"strconv"

	"github.com/opencontainers/runtime-spec/specs-go"

	"github.com/glovebox/glovebox/services/agent/driver"
	"github.com/glovebox/glovebox/services/internal/guestlink"
)

// guestProgram is in a filesystem that is new at each boot, so nothing on the tenant's disk can get in its way.
const guestProgram = "/dev/.glovebox-guest"

// rootCapabilities hold inside the guest's kernel.
var rootCapabilities = []string{
	"CAP_AUDIT_WRITE", "CAP_CHOWN", "CAP_DAC_OVERRIDE", "CAP_DAC_READ_SEARCH", "CAP_FOWNER", "CAP_FSETID",
	"CAP_IPC_LOCK", "CAP_IPC_OWNER", "CAP_KILL", "CAP_LINUX_IMMUTABLE", "CAP_MKNOD", "CAP_NET_ADMIN",
	"CAP_NET_BIND_SERVICE", "CAP_NET_RAW", "CAP_SETFCAP", "CAP_SETGID", "CAP_SETPCAP", "CAP_SETUID", "CAP_SYS_ADMIN",
	"CAP_SYS_CHROOT", "CAP_SYS_NICE", "CAP_SYS_PTRACE", "CAP_SYS_RESOURCE",
}

// fuseDevice is /dev/fuse, through which the guest daemon mounts volumes.
var fuseDevice = specs.LinuxDeviceCgroup{Allow: true, Type: "c", Major: new(int64(10)), Minor: new(int64(229)), Access: "rwm"}

// spec holds nothing that a tenant wrote, and no annotation, since Kata takes those for configuration. It sets no
// resources either: Kata would add them to the virtual machine's size.
func (d *Driver) spec(machine driver.Machine) *specs.Spec {
	// Files in memory cannot be killed, so they must not be able to take all of it.
	memoryDisk := func(path, mode string, percent int64) specs.Mount {
		size := "size=" + strconv.FormatInt(machine.MemoryMiB<<20*percent/100, 10)
		return specs.Mount{Destination: path, Type: "tmpfs", Source: "tmpfs", Options: []string{"nosuid", "mode=" + mode, size}}
	}
	// Kata goes back to the namespace when the machine ends. runc does not, and refuses a path with a comma.
	network := filepath.Join(machine.Dir, driver.GuestNetworkFile)
	// A guest of Kata's may open any of its own devices. A rule here would open the host's to the shim and QEMU.
	var devices []specs.LinuxDeviceCgroup
	if d.shim.sharesKernel() {
		network, devices = machine.Link.GuestNamespace(), append(devices, fuseDevice)
	}
	inert := []string{"nosuid", "nodev", "noexec"}
	return &specs.Spec{
		Version: "1.1.0",
		Root:    &specs.Root{Path: "rootfs"},
		Process: &specs.Process{
			Args: []string{guestProgram, guestlink.BootContainer},
			Env:  []string{"PATH=/usr/bin:/bin"},
			Cwd:  "/",
			// Otherwise commands inherit that of the shim or of Kata's agent.
			OOMScoreAdj: new(int),
			Capabilities: &specs.LinuxCapabilities{
				Bounding: rootCapabilities, Effective: rootCapabilities, Permitted: rootCapabilities,
			},
		},
		Mounts: []specs.Mount{
			{Destination: "/proc", Type: "proc", Source: "proc", Options: inert},
			{Destination: "/sys", Type: "sysfs", Source: "sysfs", Options: append([]string{"ro"}, inert...)},
			{Destination: "/sys/fs/cgroup", Type: "cgroup", Source: "cgroup", Options: inert},
			memoryDisk("/dev", "0755", 1),
			{
				Destination: "/dev/pts", Type: "devpts", Source: "devpts",
				Options: []string{"nosuid", "noexec", "newinstance", "gid=5", "mode=0620", "ptmxmode=0666"},
			},
			// Without the last slash, Kata would put its own 64 MiB there.
			memoryDisk("/dev/shm/", "1777", 40),
			memoryDisk("/run", "0755", 10),
			// Debian's /var/lock points here.
			memoryDisk("/run/lock", "1777", 1),
			{
				Destination: guestProgram, Type: "bind", Options: []string{"bind", "ro"},
				Source: filepath.Join(d.host.Builds.Path(machine.Build), driver.GuestProgram),
			},
		},
		Linux: &specs.Linux{
			// A child, since a shim takes the cgroup that it is given for its own, to rename and remove.
			CgroupsPath: path.Join(machine.Cgroup.Path(), "guest"),
			Resources:   &specs.LinuxResources{Devices: devices},
			Namespaces: []specs.LinuxNamespace{
				{Type: specs.PIDNamespace}, {Type: specs.MountNamespace}, {Type: specs.IPCNamespace}, {Type: specs.UTSNamespace},
				{Type: specs.CgroupNamespace},
				{Type: specs.NetworkNamespace, Path: network},
			},
		},
	}
}
