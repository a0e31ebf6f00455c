package kata

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"

	runtimeoptions "github.com/containerd/containerd/api/types/runtimeoptions/v1"
	containerd "github.com/containerd/containerd/v2/client"
	"golang.org/x/sys/unix"

	"github.com/glovebox/glovebox/services/agent/driver"
)

// Where Kata's release archive and containerd put themselves.
const (
	DefaultDir        = "/opt/kata"
	DefaultContainerd = "/run/containerd/containerd.sock"
)

// SyslogSocket is where Kata's Go shim sends its log.
const SyslogSocket = "/dev/log"

// Config says where Kata and containerd are. Every field has a default.
type Config struct {
	// Dir is laid out as Kata's release archive.
	Dir string
	// Shim defaults to the Go runtime's in Dir, or else that of runtime-rs.
	Shim string
	// Configuration defaults to the file for QEMU that comes with the shim.
	Configuration string
	// Containerd is the path of containerd's socket.
	Containerd string
}

func (c Config) withDefaults() Config {
	c.Dir, c.Containerd = cmp.Or(c.Dir, DefaultDir), cmp.Or(c.Containerd, DefaultContainerd)
	// containerd and the shim have other working folders.
	for _, path := range []*string{&c.Dir, &c.Shim, &c.Configuration} {
		if absolute, err := filepath.Abs(*path); err == nil && *path != "" {
			*path = absolute
		}
	}
	return c
}

// absent reports whether the operator has neither installed Kata nor said where it is.
func (c Config) absent() bool {
	_, err := os.Stat(c.Dir)
	return c.Dir == DefaultDir && c.Shim == "" && errors.Is(err, fs.ErrNotExist)
}

// Locate returns the paths at which the shim and its configuration are, or should be.
func (c Config) Locate() (shim, configuration string) {
	const program = "bin/containerd-shim-kata-v2"
	rustShim, defaults := filepath.Join(c.Dir, "runtime-rs", program), filepath.Join(c.Dir, "share/defaults/kata-containers")
	shim, name := cmp.Or(c.Shim, firstPresent(filepath.Join(c.Dir, program), rustShim)), "configuration-qemu.toml"
	if shim == rustShim {
		defaults, name = filepath.Join(defaults, "runtime-rs"), "configuration-qemu-runtime-rs.toml"
	}
	return shim, cmp.Or(c.Configuration, firstPresent(filepath.Join(defaults, name), filepath.Join(defaults, "configuration.toml")))
}

// firstPresent returns the first path if none is present.
func firstPresent(paths ...string) string {
	for _, path := range paths {
		if _, err := os.Stat(path); err == nil {
			return path
		}
	}
	return paths[0]
}

// inspect returns the shim and its configuration, or everything that is wrong with them.
func (c Config) inspect() (string, configuration, error) {
	shim, path := c.Locate()
	var shimErr error
	if _, err := exec.LookPath(shim); err != nil {
		shimErr = lack{"Kata's shim is missing", fmt.Errorf("%w; unpack Kata's release archive, or name the shim with --kata-dir or --kata-shim", err)}
	}
	settings, err := readConfiguration(path)
	if err == nil {
		err = settings.check()
	}
	if err != nil {
		err = lack{"Kata's configuration cannot be used", fmt.Errorf("%s (--kata-config): %w", path, err)}
	}
	if _, missing := os.Stat(SyslogSocket); missing != nil && !settings.forRuntimeRS() {
		err = errors.Join(err, lack{SyslogSocket + " is missing", errors.New("the Go shim does not start without a system log; run journald or a syslog daemon")})
	}
	return shim, settings, errors.Join(shimErr, err)
}

func checkHost() (err error) {
	for _, device := range []struct{ path, remedy string }{
		{"/dev/kvm", "turn on virtualisation, and run `modprobe kvm_intel` or `modprobe kvm_amd`"},
		{"/dev/vhost-vsock", "run `modprobe vhost_vsock`"},
		{"/dev/vhost-net", "run `modprobe vhost_net`"},
		{"/dev/net/tun", "run `modprobe tun`"},
		{loopControl, "run `modprobe loop`"},
	} {
		if _, missing := os.Stat(device.path); missing != nil {
			err = errors.Join(err, lack{device.path + " is missing", errors.New(device.remedy)})
		}
	}
	return errors.Join(err, checkCgroups())
}

// checkCgroups refuses v1, where a container's one path cannot name a cgroup that differs between the controllers.
func checkCgroups() error {
	var filesystem unix.Statfs_t
	if err := unix.Statfs("/sys/fs/cgroup", &filesystem); err != nil || filesystem.Type != unix.CGROUP2_SUPER_MAGIC {
		return lack{"cgroup v2 is not in use", errors.New("boot the host with systemd.unified_cgroup_hierarchy=1")}
	}
	return nil
}

// describe makes the platform change with the installation, which then has to prove itself again.
func (c Config) describe(info *driver.Info) {
	shim, settings, err := c.inspect()
	facts := fmt.Append(nil, shim, settings, err, c.Containerd)
	if file, err := os.Stat(shim); err == nil {
		facts = fmt.Append(facts, file.Size(), file.ModTime().UnixNano())
	}
	info.Runtime, info.Isolation, info.Platform = Runtime, driver.MicroVM, fmt.Sprintf("kata %.8x", sha256.Sum256(facts))
}

func (c Config) prepare(machine driver.Machine) (containerd.NewContainerOpts, error) {
	shim, settings, err := c.inspect()
	if err := errors.Join(err, checkHost()); err != nil {
		return nil, err
	}
	settings.adapt(machine.Shape)
	path := filepath.Join(machine.Dir, configurationFile)
	return containerd.WithRuntime(shim, &runtimeoptions.Options{ConfigPath: path}), settings.write(path)
}

func (Config) sharesKernel() bool { return false }

// forget knows the folders of both shims. Their mounts are in the shim's own mount namespace, and end with it.
func (Config) forget(container string) (err error) {
	for _, dir := range []string{"/run/vc/sbs", "/run/vc/vm", "/run/kata", "/run/kata-containers/shared/sandboxes"} {
		err = errors.Join(err, os.RemoveAll(filepath.Join(dir, container)))
	}
	return err
}
