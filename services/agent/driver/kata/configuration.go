package kata

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/glovebox/glovebox/services/agent/image"
)

// systemCallFilter is the value of QEMU's -sandbox, unless the operator has chosen another.
const systemCallFilter = "on,obsolete=deny,spawn=deny,resourcecontrol=deny"

// configuration is a table of Kata's configuration. Each machine gets an adapted copy of the operator's.
type configuration map[string]any

// readConfiguration reads a file and, as Kata does, those in config.d beside it.
func readConfiguration(path string) (configuration, error) {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return nil, err
	}
	dropIns := filepath.Join(filepath.Dir(path), "config.d")
	entries, err := os.ReadDir(dropIns)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	paths := []string{path}
	for _, entry := range entries {
		paths = append(paths, filepath.Join(dropIns, entry.Name()))
	}
	whole := configuration{}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		var part map[string]any
		if err := toml.Unmarshal(text, &part); err != nil {
			return nil, fmt.Errorf("%s: %w", filepath.Base(path), err)
		}
		whole.merge(part)
	}
	return whole, nil
}

func (c configuration) merge(other map[string]any) {
	for key, value := range other {
		if table, ok := value.(map[string]any); ok {
			c.table(key).merge(table)
		} else {
			c[key] = value
		}
	}
}

// table returns the table of that name, which it adds if need be.
func (c configuration) table(name string) configuration {
	table, ok := c[name].(configuration)
	if !ok {
		table = configuration{}
		c[name] = table
	}
	return table
}

func (c configuration) text(key string) string {
	text, _ := c[key].(string)
	return text
}

// forRuntimeRS goes by a key that the Go runtime does not have.
func (c configuration) forRuntimeRS() bool {
	runtime, _ := c["runtime"].(configuration)
	return runtime.text("hypervisor_name") != ""
}

// check names what adapt cannot put right.
func (c configuration) check() (err error) {
	if names := slices.Sorted(maps.Keys(c.table("hypervisor"))); !slices.Equal(names, []string{"qemu"}) {
		return fmt.Errorf("it is for the hypervisors %v; use one for QEMU alone", names)
	}
	qemu := c.table("hypervisor").table("qemu")
	if qemu["rootless"] == true {
		err = errors.New("rootless makes an account on the host that a killed shim would leave behind; turn it off")
	}
	if qemu["confidential_guest"] == true {
		err = errors.Join(err, errors.New("a confidential guest cannot take a disk from its host; turn confidential_guest off"))
	}
	for _, key := range []string{"path", "kernel", "image", "initrd", "firmware"} {
		if _, missing := os.Stat(qemu.text(key)); missing != nil && qemu.text(key) != "" {
			err = errors.Join(err, fmt.Errorf("its %s is missing: %w", key, missing))
		}
	}
	return err
}

// adapt sets the machine's size, and all that its isolation, limits and snapshots rest on.
func (c configuration) adapt(shape image.Shape) {
	qemu, runtime := c.table("hypervisor").table("qemu"), c.table("runtime")
	qemu.merge(map[string]any{
		"default_vcpus":      shape.VCPUs,
		"default_maxvcpus":   shape.VCPUs,
		"default_memory":     shape.MemoryMiB + GuestReserveMiB,
		"default_maxmemory":  0,
		"enable_annotations": []string{},
		// The guest daemon needs cgroup v2, whether systemd or Kata's agent is the first process.
		"kernel_params": strings.TrimSpace(qemu.text("kernel_params") +
			" cgroup_no_v1=all systemd.unified_cgroup_hierarchy=1 agent.unified_cgroup_hierarchy=1" +
			// As on other runtimes, one huge allocation is then killed for memory, and reported so, instead of refused.
			" sysctl.vm.overcommit_memory=1"),
		"disable_block_device_use": false,
		// What the guest has written must be in the disk's file when that is cloned, and not in the loop device's cache.
		"block_device_cache_set":     true,
		"block_device_cache_direct":  true,
		"block_device_cache_noflush": false,
		// With nothing shared, the shim copies the guest daemon in.
		"shared_fs": "none",
	})
	runtime.merge(map[string]any{
		"sandbox_cgroup_only":          true,
		"static_sandbox_resource_mgmt": true,
		"sandbox_bind_mounts":          []string{},
		"internetworking_model":        "tcfilter",
		"disable_new_netns":            false,
	})
	filterKey := "seccompsandbox"
	if c.forRuntimeRS() {
		filterKey = "seccomp_sandbox"
		c.adaptToRuntimeRS()
	}
	// Both shims run QEMU as root, and come with its filter off.
	qemu[filterKey] = cmp.Or(qemu.text(filterKey), systemCallFilter)
	// Templates and cached machines would share memory between tenants.
	delete(c, "factory")
	delete(qemu, "factory")
}

func (c configuration) adaptToRuntimeRS() {
	qemu, agent := c.table("hypervisor").table("qemu"), c.table("agent").table("kata")
	// It copies a file in one message, for which the guest daemon is too large, so it gets a read-only share that
	// holds the daemon alone.
	qemu["shared_fs"] = "virtio-fs"
	// Before Kata 4 it cannot take a root from a SCSI disk, which is its default.
	qemu["block_device_driver"] = "virtio-blk-pci"
	// It gives a guest 3 s to boot, which is too little when many start at once. The Go shim gives 45.
	patience, _ := agent["reconnect_timeout_ms"].(int64)
	agent["reconnect_timeout_ms"] = max(patience, 45_000)
}

func (c configuration) write(path string) error {
	text, err := toml.Marshal(c)
	if err != nil {
		return err
	}
	return os.WriteFile(path, text, 0o600)
}
