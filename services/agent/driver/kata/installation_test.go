package kata

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/agent/cache"
	"github.com/glovebox/glovebox/services/agent/driver"
	"github.com/glovebox/glovebox/services/agent/image"
	"github.com/glovebox/glovebox/services/internal/problem"
)

const (
	goShim   = "bin/containerd-shim-kata-v2"
	rustShim = "runtime-rs/" + goShim
	defaults = "share/defaults/kata-containers/"
)

func folderWith(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, contents := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(contents), 0o700))
	}
	return dir
}

func TestEachShimIsFoundWithItsOwnConfiguration(t *testing.T) {
	const rustFile = defaults + "runtime-rs/configuration-qemu-runtime-rs.toml"
	both := folderWith(t, map[string]string{goShim: "", rustShim: "", defaults + "configuration.toml": "", rustFile: ""})
	rustAlone := folderWith(t, map[string]string{rustShim: "", rustFile: ""})
	for _, c := range []struct {
		config     Config
		shim, file string
	}{
		{Config{Dir: both}, goShim, defaults + "configuration.toml"},
		{Config{Dir: both, Shim: filepath.Join(both, rustShim)}, rustShim, rustFile},
		{Config{Dir: both, Configuration: filepath.Join(both, "mine.toml")}, goShim, "mine.toml"},
		{Config{Dir: rustAlone}, rustShim, rustFile},
	} {
		shim, file := c.config.Locate()
		assert.Equal(t, filepath.Join(c.config.Dir, c.shim), shim)
		assert.Equal(t, filepath.Join(c.config.Dir, c.file), file)
	}
}

func TestAStartNamesEverythingThatIsMissing(t *testing.T) {
	dir := folderWith(t, map[string]string{driver.GuestProgram: ""})
	host := driver.Host{DataDir: dir, RuntimeDir: dir, Builds: cache.Builds{Dir: filepath.Join(dir, "builds")}}
	config := Config{Dir: filepath.Join(dir, "kata"), Containerd: filepath.Join(dir, "dead.sock")}
	opened, err := New(t.Context(), host, config)
	require.NoError(t, err, "an agent must be able to end the machines of a broken installation")

	_, err = opened.Start(t.Context(), driver.Machine{Dir: t.TempDir()}, nil, nil)
	for _, mention := range []string{goShim, "--kata-shim", "configuration-qemu.toml", "--kata-config", "dead.sock", "--containerd"} {
		require.ErrorContains(t, err, mention)
	}
	shown, ok := problem.As(err)
	require.True(t, ok)
	assert.Contains(t, shown.Detail, "shim is missing")
	assert.NotContains(t, shown.Detail, dir, "a tenant learns none of the host's paths")

	require.NoError(t, os.Rename(folderWith(t, map[string]string{goShim: ""}), config.Dir))
	changed, err := New(t.Context(), host, config)
	require.NoError(t, err)
	assert.NotEqual(t, opened.Info().Platform, changed.Info().Platform, "a changed installation must boot again to be offered")
}

func TestAConfigurationThatCannotWorkIsRefused(t *testing.T) {
	for text, reason := range map[string]string{
		"":                                   "for QEMU alone",
		"hypervisor = 1":                     "for QEMU alone",
		"[hypervisor.remote]":                "[remote]",
		"[hypervisor.qemu":                   "configuration.toml: toml",
		"[hypervisor.qemu]\nrootless = true": "rootless",
		"[hypervisor.qemu]\nconfidential_guest = true": "confidential_guest",
		"[hypervisor.qemu]\nkernel = '/no/vmlinux'":    "its kernel is missing",
	} {
		_, _, err := Config{Dir: folderWith(t, map[string]string{goShim: "", defaults + "configuration.toml": text})}.inspect()
		assert.ErrorContains(t, err, reason, text)
	}
}

func TestAMachinesConfigurationIsSafeWhateverTheOperatorsSays(t *testing.T) {
	const unsafe = `
[hypervisor.qemu]
machine_type = "pc"
kernel_params = "quiet"
enable_annotations = ["path"]
disable_block_device_use = true
block_device_cache_noflush = true
shared_fs = "virtio-9p"
seccompsandbox = ""
[hypervisor.qemu.factory]
enable_template = true
[factory]
enable_template = true
[runtime]
sandbox_cgroup_only = false
sandbox_bind_mounts = ["/etc"]
`
	for runtimeKey, share := range map[string]string{"": "none", `hypervisor_name = "qemu"`: "virtio-fs"} {
		dir := folderWith(t, map[string]string{
			"kata.toml":             unsafe + runtimeKey,
			"config.d/10-mine.toml": "[hypervisor.qemu]\nmachine_type = 'q35'\ndefault_memory = 9000",
		})
		settings, err := readConfiguration(filepath.Join(dir, "kata.toml"))
		require.NoError(t, err)
		settings.adapt(image.Shape{VCPUs: 3, MemoryMiB: 512})
		path := filepath.Join(t.TempDir(), configurationFile)
		require.NoError(t, settings.write(path))

		written, err := readConfiguration(path)
		require.NoError(t, err)
		qemu := written.table("hypervisor").table("qemu")
		assert.Subset(t, qemu, configuration{
			"machine_type": "q35", "default_vcpus": int64(3), "default_memory": int64(640), "shared_fs": share,
			"disable_block_device_use": false, "block_device_cache_noflush": false, "enable_annotations": []any{},
		})
		if written.forRuntimeRS() {
			assert.Subset(t, qemu, configuration{"block_device_driver": "virtio-blk-pci", "seccomp_sandbox": systemCallFilter})
			assert.EqualValues(t, 45_000, written.table("agent").table("kata")["reconnect_timeout_ms"])
		} else {
			assert.Equal(t, systemCallFilter, qemu.text("seccompsandbox"))
		}
		assert.Regexp(t, "^quiet cgroup_no_v1=all", qemu.text("kernel_params"))
		assert.Subset(t, written.table("runtime"), configuration{"sandbox_cgroup_only": true, "sandbox_bind_mounts": []any{}})
		assert.NotContains(t, written, "factory")
		assert.NotContains(t, qemu, "factory")
	}
}
